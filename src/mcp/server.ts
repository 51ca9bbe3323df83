import { McpServer } from '@modelcontextprotocol/server';
import { openAsFound } from '../project/project.js';
import { limitsFromEnvironment } from '../project/settings.js';
import { addResources } from './resources.js';
import type { WithProject } from './tool.js';
import { EFFECT_TOOLS } from './tools/effects.js';
import { MEMORY_TOOLS } from './tools/memory.js';
import { SAVE_TOOLS } from './tools/saves.js';

/** Set by the build, from package.json. */
declare const QUICKSAVE_VERSION: string;

// Some agents show the model only this and the tools' names, until it asks for a tool.
const INSTRUCTIONS = `Quicksave keeps this project's saves and long-term memory.
Use remember when you learn something that a later session would otherwise have to find out again, or when the user corrects you. Memories that fit a prompt are given to you unasked; use recall to look for others.
Use note for a decision or next step that must survive a compaction, and claim_effect before an outside action that must not happen twice.`;

/** It keeps nothing between requests, so a restart loses nothing, and an idle server holds no file open. */
export function serverFor(root: string): McpServer {
  const opened: WithProject = async (use) => {
    const notices: string[] = [];
    const project = await openAsFound(root, {
      onNotice: (text) => notices.push(text),
      limits: limitsFromEnvironment(),
    });
    try {
      return await use(project, notices);
    } finally {
      project.close();
    }
  };
  // One at a time, so that a recall sees the remember that was sent before it.
  let last: Promise<unknown> = Promise.resolve();
  const withProject: WithProject = (use) => {
    const result = last.then(() => opened(use));
    last = result.catch(() => undefined);
    return result;
  };
  const capabilities = { tools: { listChanged: false }, resources: { listChanged: false } };
  const server = new McpServer(
    { name: 'quicksave', title: 'Quicksave', version: QUICKSAVE_VERSION },
    { instructions: INSTRUCTIONS, capabilities },
  );
  for (const addTool of [...SAVE_TOOLS, ...MEMORY_TOOLS, ...EFFECT_TOOLS]) addTool(server, withProject);
  addResources(server, withProject);
  return server;
}

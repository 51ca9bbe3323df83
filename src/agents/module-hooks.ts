// The hooks of an agent that loads a module of ours into its own process. `plugin/modules/link.mjs` is the other end.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { CallEnd, CallStart, HookDetail, HookDialect } from '../model/hook.js';
import { readHookInput, removalBy } from './hook-input.js';
import { type Fields, fieldsOf, listOf, textOf } from './records.js';

export const MODULE_MARK = '// Written by `quicksave init` for this machine.';

const CAUSES = ['resume', 'clear', 'compact'] as const;
const OUTCOMES = ['succeeded', 'failed', 'not-run'] as const;

/** Whether this error is what the module gave the agent in place of running a call. */
export function isOurRefusal(error: string): boolean {
  return /^Quicksave stopped (a repeat\.|this:)/.test(error);
}

export function isOurModule(path: string): boolean {
  return existsSync(path) && readFileSync(path, 'utf8').includes(MODULE_MARK);
}

function useOf({ command, isPowerShell, patch, server, tool, input }: Fields): CallStart['use'] {
  if (typeof command === 'string') return { type: 'shell', command, isPowerShell: isPowerShell === true };
  if (typeof patch === 'string') return removalBy(patch);
  return typeof server === 'string' && typeof tool === 'string' ? { type: 'mcp', server, tool, input } : null;
}

function detailOf(type: string, input: Fields): HookDetail | null {
  const call = { id: textOf(input.id) ?? '', isSubagent: input.isSubagent === true };
  switch (type) {
    case 'session-start':
      return {
        type,
        cause: CAUSES.find((cause) => cause === input.cause) ?? 'startup',
        fork: input.isFork === true ? 'part' : null,
      };
    case 'prompt':
      return { type, text: textOf(input.text) ?? '', finished: [], leftCalls: listOf(input.leftCalls).map(String) };
    case 'before-call': {
      const [use, hasRun] = [useOf(fieldsOf(input.use)), input.hasRun === true];
      return { type, call: { ...call, canAsk: () => input.canAsk === true, use, hasRun, hasNoEnd: hasRun } };
    }
    case 'after-calls': {
      const outcome: CallEnd['outcome'] = OUTCOMES.find((known) => known === input.outcome) ?? 'unknown';
      const exitCode = typeof input.exitCode === 'number' ? input.exitCode : null;
      return { type, calls: [{ ...call, outcome, exitCode, output: textOf(input.output) ?? '' }] };
    }
    case 'turn-end': {
      const [isInterrupted, hasSubagents] = [input.isInterrupted === true, input.hasSubagents === true];
      return { type, reply: input.hasFailed === true || isInterrupted ? null : '', hasSubagents, isInterrupted };
    }
    case 'before-compaction':
    case 'own-undo':
      return { type };
    case 'session-end':
      return { type, isCleared: input.isCleared === true, leftCalls: listOf(input.leftCalls).map(String) };
    default:
      return null;
  }
}

export function moduleDialect(agent: string, modulePath: string): HookDialect {
  return {
    agent,
    launchFolder: () => process.env.QUICKSAVE_LAUNCH_FOLDER || null,
    read: (text, name) => readHookInput(text, { agent, name }, detailOf),
    audience: (name) =>
      /^(session-end|own-undo)$/.test(name) ? 'nobody' : /^(turn-end|before-compaction)$/.test(name) ? 'user' : 'both',
    write: (reply) => JSON.stringify(reply),
    isWiredPerCheckout: true,
    isWired: (root) => isOurModule(join(root, modulePath)),
  };
}

// Runs the pinned pi, under each of its package names, against the scripted model.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { basename } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { chatHistory, startChat } from '../apis/chat.mjs';
import { asking, served } from '../apis/script.mjs';
import { sentTo } from '../apis/server.mjs';

const pinned = (path) => fileURLToPath(new URL(`../../agents/node_modules/${path}`, import.meta.url));
/** The later pi needs this Node, which also keeps compiled code between runs. */
const NODE = pinned(`node-${process.platform}-${process.arch}/bin/node`);
const QUIET = {
  NODE_COMPILE_CACHE: pinned('.cache/pi'),
  PI_OFFLINE: '1',
  PI_TELEMETRY: '0',
  PI_SKIP_VERSION_CHECK: '1',
  SHELL: '/bin/bash',
};

const providerOf = (machine) => `provider-${basename(machine.path)}`;

function resumeArguments(resume) {
  if (resume === undefined) return [];
  if (![3, 5].includes(resume.length) || resume[0] !== 'pi' || resume[1] !== '--session')
    throw new Error(`Not a resume command of pi: ${resume.join(' ')}`);
  return resume.slice(1);
}

function pointAt(machine, model, cost) {
  const provider = { baseUrl: `${model.url}/v1`, api: 'openai-completions', apiKey: 'dummy' };
  const providers = {
    [providerOf(machine)]: { ...provider, models: [{ id: 'scripted', contextWindow: 200_000, cost }] },
  };
  machine.home.write({ '.pi/agent/models.json': JSON.stringify({ providers }) });
}

const FORMS = {
  text: (text) => ({ text }),
  shell: (shell) => ({ shell }),
  write: ([path, content]) => ({ tool: 'write', input: { path, content } }),
};

function driver(program) {
  async function start(project, args, { resume, replies }) {
    const { machine } = project;
    const all = [program, ...resumeArguments(resume), ...args];
    const model = await startChat(replies);
    pointAt(machine, model);
    const child = spawn(NODE, all, { cwd: project.path, env: { ...machine.env, ...QUIET }, timeout: 90_000 });
    return { model, child, exited: once(child, 'exit').finally(model.stop) };
  }

  /** One process that takes commands in turn, as a person's does. `onConfirm` stands in for the person at a dialog. */
  async function converse(project, commands, { onConfirm, ...options } = {}) {
    const { model, child, exited } = await start(project, ['--mode', 'rpc'], options);
    const write = (message) => child.stdin.write(`${JSON.stringify(message)}\n`);
    const [stderr, events] = [text(child.stderr), []];
    const waiting = [...commands, { type: 'get_state' }];
    write(waiting[0]);
    for await (const line of createInterface({ input: child.stdout })) {
      const event = JSON.parse(line);
      events.push(event);
      if (event.method === 'confirm')
        write({ type: 'extension_ui_response', id: event.id, confirmed: onConfirm(event) });
      const lastOfPrompt = program.includes('earendil') ? 'agent_settled' : 'agent_end';
      if (event.success !== false && event.type !== (waiting[0]?.type === 'prompt' ? lastOfPrompt : 'response'))
        continue;
      waiting.shift();
      if (waiting.length > 0) write(waiting[0]);
      else child.stdin.end();
    }
    const [code] = await exited;
    return {
      ok: code === 0 && model.rejections.length === 0 && !events.some(({ success }) => success === false),
      output: JSON.stringify(events) + (await stderr),
      sessionId: events.findLast(({ command }) => command === 'get_state')?.data.sessionId ?? null,
      ...sentTo(model),
    };
  }

  const resume = (sessionId) => ['pi', '--session', sessionId];

  return {
    name: 'pi',
    instructionFile: 'AGENTS.md',
    resume,
    converse,
    ui: {
      program: 'pi',
      ready: /scripted/,
      busy: /Working/,
      quit: '/quit',
      asks: /Run this again/,
      async rewind(terminal, prompt) {
        await terminal.type('/tree');
        await terminal.until(/Session Tree/);
        await terminal.type(`user ${prompt}`);
        await terminal.answer(/No summary/, 'Enter');
      },
    },

    install(machine) {
      // A link, as npm makes, unless it needs a newer Node than the machine's.
      const script = { text: `#!/bin/sh\nexec '${NODE}' '${program}' "$@"\n`, mode: 0o755 };
      machine.bin.write({ pi: program.includes('earendil') ? script : { symlink: program } });
      const settings = {
        defaultProvider: providerOf(machine),
        defaultModel: 'scripted',
        enableInstallTelemetry: false,
        retry: { enabled: false },
        compaction: { keepRecentTokens: 1 },
      };
      machine.home.write({ '.pi/agent/settings.json': JSON.stringify(settings) });
    },

    /** What `/trust` writes. The older package has no such step, and ignores the file. */
    async approve({ machine, path }) {
      const trusted = { ...JSON.parse(machine.home.read('.pi/agent/trust.json') ?? '{}'), [path]: true };
      machine.home.write({ '.pi/agent/trust.json': JSON.stringify(trusted) });
    },

    async serve(machine, script) {
      const model = await startChat([], asking(script, chatHistory, FORMS));
      pointAt(machine, model, { input: 2, output: 10, cacheRead: 0, cacheWrite: 0 });
      return served(model, QUIET);
    },

    async run(project, prompt, options = {}) {
      const { model, child, exited } = await start(project, ['--mode', 'json', '-p'], options);
      child.stdin.end(prompt);
      const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), exited]);
      // In this mode it exits 0 even where the model's API refused.
      const ok = code === 0 && !stdout.includes('"stopReason":"error"');
      const sessionId = /^\{"type":"session".*?"id":"([^"]+)"/.exec(stdout)?.[1] ?? null;
      return { ok, output: stdout + stderr, sessionId, ...sentTo(model) };
    },

    compact: (project, sessionId, prompt) =>
      converse(project, [{ type: 'compact' }, { type: 'prompt', message: prompt }], { resume: resume(sessionId) }),
  };
}

export const pi = driver(pinned('@mariozechner/pi-coding-agent/dist/cli.js'));
export const renamedPi = driver(pinned('@earendil-works/pi-coding-agent/dist/bundle/cli.js'));

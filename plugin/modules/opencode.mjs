// The plugin for opencode.
import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { harmless, LAUNCHER, Link, MCP_COMMAND, pathWithQuicksave } from './link.mjs';

/** The guard has no use for these, but a save in the middle of a turn has. */
const WRITING_TOOLS = new Set(['edit', 'write', 'apply_patch']);
const NOT_RUN = /^The user (rejected permission|has specified a rule)/;

function endOf(tool, { status, output, error = '', metadata = {} }) {
  if (status === 'error') {
    const wasCutShort = metadata.interrupted || /timed? ?out|connection closed/i.test(error);
    return { outcome: NOT_RUN.test(error) ? 'not-run' : wasCutShort ? 'unknown' : 'failed', output: error };
  }
  if (tool !== 'bash' || metadata.exit === 0) return { outcome: 'succeeded', output };
  // A command that was stopped has no exit code.
  return { outcome: metadata.exit ? 'failed' : 'unknown', exitCode: metadata.exit, output };
}

/** The shell commands in a slash command's text, with its arguments filled in as opencode does it. */
function shellCommandsIn(template, given) {
  const words = (given.match(/\[Image\s+\d+\]|"[^"]*"|'[^']*'|[^\s"']+/gi) ?? []).map((word) =>
    word.replace(/^["']|["']$/g, ''),
  );
  const places = Array.from(template.matchAll(/\$(\d+)/g), ([, place]) => Number(place));
  const last = Math.max(...places);
  const text = template
    .replace(/\$(\d+)/g, (_, place) => words.slice(place - 1, Number(place) === last ? undefined : place).join(' '))
    .replaceAll('$ARGUMENTS', given);
  const whole = places.length > 0 || template.includes('$ARGUMENTS') ? text : `${text}\n\n${given}`;
  return Array.from(whole.matchAll(/!`([^`]+)`/g), ([, command]) => command);
}

const quoted = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

/**
 * `/undo` and `/redo` overwrite hand edits, and tell no plugin first. But each begins by writing the index of opencode's
 * own snapshot repository, and git runs a hook for that. Gives the git setting that puts ours there, and nowhere else.
 */
function undoHookSetting() {
  const folder = resolve(LAUNCHER, '../../opencode');
  const script = `#!/bin/sh
case $(ps -o args= -p $PPID 2>/dev/null) in *" checkout "*) exit 0 ;; esac
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_CONFIG_PARAMETERS
echo '{"session_id":"any"}' | QUICKSAVE_LAUNCH_FOLDER=$PWD sh ${quoted(LAUNCHER)} hook opencode own-undo >/dev/null
`;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeFileSync(resolve(folder, 'post-index-change'), script, { mode: 0o700 });
  writeFileSync(resolve(folder, 'config'), `[core]\nhooksPath = ${JSON.stringify(folder)}\n`);
  return quoted(`includeIf.gitdir:**/opencode/snapshot/.path=${resolve(folder, 'config')}`);
}

/** Off during a turn, when nothing can be undone and opencode writes that index at every step. */
function switchSetting(setting, isOn) {
  if (!setting) return;
  const others = (process.env.GIT_CONFIG_PARAMETERS ?? '').replace(setting, '').trim();
  process.env.GIT_CONFIG_PARAMETERS = isOn ? `${others} ${setting}`.trim() : others;
}

export async function quicksave({ client, directory }) {
  const [links, sessions, created] = [new Map(), new Map(), new Set()];
  /** The calls whose end is awaited, and the sessions that are in a turn, each with the error that it has met. */
  const [open, running] = [new Set(), new Map()];
  let servers = [];
  const undoSetting = await harmless(undoHookSetting)();
  switchSetting(undoSetting, true);

  const tell = (message) =>
    process.argv.includes('run')
      ? console.error(message)
      : client.tui.showToast({ body: { message, variant: 'warning' } });
  const newLink = (id) => new Link({ agent: 'opencode', id, folder: directory, tell });

  /** A subagent has a session of its own, but works for the one that the user talks to. */
  async function mainSessionOf(id) {
    if (!sessions.has(id)) sessions.set(id, (await client.session.get({ path: { id } })).data ?? { id });
    const session = sessions.get(id);
    return session.parentID ? mainSessionOf(session.parentID) : session;
  }

  /** Gives whether there were any. One that is used again starts again. */
  async function endIdleSessions(isCleared) {
    const idle = [...links.values()].filter(({ id }) => !running.has(id));
    for (const { id } of idle) links.delete(id);
    for (const link of idle) await link.send('session-end', { isCleared });
    return idle.length > 0;
  }

  /** opencode has no event for resuming a session or for leaving one, so its first use stands for both. */
  async function linkOf(sessionID) {
    const { id, title = '' } = await mainSessionOf(sessionID);
    if (links.has(id)) return links.get(id);
    const isFork = created.has(id) && /\(fork #\d+\)$/.test(title);
    const [isNew, link] = [created.delete(id) && !isFork, newLink(id)];
    const ending = endIdleSessions(isNew);
    links.set(id, link);
    const hasEnded = await ending;
    void link.send('session-start', { cause: isNew ? (hasEnded ? 'clear' : 'startup') : 'resume', isFork });
    return link;
  }

  function useOf(tool, input) {
    if (tool === 'bash') return { command: input.command };
    if (tool === 'apply_patch' && input.patchText?.includes('*** Delete File:')) return { patch: input.patchText };
    const server = servers.find((name) => tool.startsWith(`${name}_`));
    return server ? { server, tool: tool.slice(server.length + 1), input } : null;
  }

  async function reasonToRefuse({ tool, sessionID, callID: id }, { args }) {
    const use = useOf(tool, args);
    if (use || WRITING_TOOLS.has(tool)) open.add(id);
    if (!use) return;
    const link = await linkOf(sessionID);
    const call = { id, isSubagent: link.id !== sessionID };
    const cwd = resolve(directory, (tool === 'bash' && args.workdir) || '.');
    // A plugin has no way to raise opencode's permission prompt.
    const reason = await link.send('before-call', { ...call, use, cwd, canAsk: false });
    if (!reason) return;
    open.delete(id);
    // Its terminal UI does not show why a call failed.
    void link.tell(reason);
    return reason;
  }

  async function onPart({ tool, callID: id, sessionID, state }) {
    if (!['completed', 'error'].includes(state?.status) || !open.delete(id)) return;
    const link = await linkOf(sessionID);
    await link.send('after-calls', { id, isSubagent: link.id !== sessionID, ...endOf(tool, state) });
  }

  function onEvent({ type, properties: { sessionID, info, part, error } }) {
    if (type === 'message.part.updated') return onPart(part);
    if (type === 'session.compacted') return links.get(sessionID)?.compacted();
    if (type === 'session.created') {
      sessions.set(info.id, info);
      created.add(info.id);
    } else if (type === 'session.error' && running.has(sessionID)) running.set(sessionID, error?.name ?? 'Error');
    else if (type === 'session.idle' && running.has(sessionID)) {
      const [hasFailed, isInterrupted] = [
        Boolean(running.get(sessionID)),
        running.get(sessionID) === 'MessageAbortedError',
      ];
      running.delete(sessionID);
      switchSetting(undoSetting, running.size === 0);
      const hasSubagents = [...running.keys()].some((id) => sessions.get(id)?.parentID === sessionID);
      return links.get(sessionID)?.send('turn-end', { hasFailed, isInterrupted, hasSubagents });
    }
  }

  // `quicksave doctor` starts opencode with no session.
  if (process.env.QUICKSAVE_PROBE) await newLink('doctor').send('session-start');

  return {
    event: harmless(({ event }) => onEvent(event)),

    config: harmless((config) => {
      config.mcp = { quicksave: { type: 'local', command: MCP_COMMAND }, ...config.mcp };
      const names = Object.keys(config.mcp).map((name) => name.replace(/[^\w-]/g, '_'));
      servers = names.sort((a, b) => b.length - a.length);
    }),

    'shell.env': harmless(async ({ sessionID }, { env }) => {
      env.PATH = pathWithQuicksave(env.PATH ?? process.env.PATH);
      if (sessionID) env.QUICKSAVE_OPENCODE_SESSION = (await mainSessionOf(sessionID)).id;
    }),

    'chat.message': harmless(async ({ sessionID }, { message, parts }) => {
      running.set(sessionID, null);
      switchSetting(undoSetting, false);
      const link = await linkOf(sessionID);
      if (link.id !== sessionID || parts.length === 0) return;
      link.model = message.model?.modelID ?? null;
      const typed = parts.filter(({ type, synthetic }) => type === 'text' && !synthetic);
      const text = await link.prompt(typed.map((part) => part.text).join('\n'));
      // Parts are read back in the order of their ids.
      const id = `${parts
        .map((part) => part.id)
        .sort()
        .at(-1)}q`;
      if (text !== '') parts.push({ id, sessionID, messageID: message.id, type: 'text', text, synthetic: true });
    }),

    'experimental.chat.messages.transform': harmless(async (_input, { messages }) => {
      const { info } = messages.findLast((message) => message.info.role === 'user') ?? {};
      const asMessage = (text) => ({ info, parts: [{ type: 'text', text, synthetic: true }] });
      await links.get(info?.sessionID)?.addNotes(messages, asMessage);
    }),

    'experimental.session.compacting': harmless(async ({ sessionID }) => {
      const link = await linkOf(sessionID);
      if (link.id === sessionID) await link.send('before-compaction');
    }),

    // Its shell commands have run by now, in opencode's own folder, and the parts hold only their output.
    'command.execute.before': harmless(async ({ command: name, sessionID, arguments: given }) => {
      const { template } = (await client.command.list()).data.find((one) => one.name === name) ?? {};
      for (const command of shellCommandsIn(typeof template === 'string' ? template : '', given)) {
        const call = { id: randomUUID(), isSubagent: true, hasRun: true, use: { command }, cwd: process.cwd() };
        await (await linkOf(sessionID)).send('before-call', call);
      }
    }),

    async 'tool.execute.before'(call, given) {
      const reason = await harmless(reasonToRefuse)(call, given);
      if (reason) throw new Error(reason);
    },

    // A call that a script makes in code mode has no part of its own, and this comes only if it succeeds.
    'tool.execute.after': harmless(async (call, result) => {
      if (!/\/\d+$/.test(call.callID)) return;
      const output = (result?.content ?? []).map(({ text = '' }) => text).join('\n');
      await onPart({ ...call, state: { status: 'completed', output } });
    }),

    // `opencode run` exits as soon as it is idle. It waits for this, and so for the turn's save, which is ahead in line.
    dispose: harmless(async () => {
      for (const link of links.values()) await link.send('session-end');
    }),
  };
}

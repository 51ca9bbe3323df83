// Real sessions of any agent, as lines with the files that each one's calls name. They are read here without Quicksave.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename, join, posix } from 'node:path';
import { isPrompt } from '../corpus.mjs';

/**
 * Model-labelled, by the name of a session's file. They hold none of its text:
 *   rules, junk   [line, offset, length] of a standing rule or decision; of a pasted log or a wrapper
 *   written       [line, the start of its path's SHA-256] of a file that a shell command had written by then
 */
const LABELS = JSON.parse(readFileSync(new URL('labels.json', import.meta.url), 'utf8'));
const EDITS = /^(write|edit|multiedit|notebookedit)$/i;
const PATCHED = /\*\*\* (?:Add|Update) File: (.+)/g;
const PRINTED = /(?:^|[;&|] *)(?:cat|nl -ba|sed -n \S+|(?:head|tail)(?: -n)?(?: -?\d+)?) ([\w./-]+\.\w+)/g;

function callsIn({ type, message, payload, parts, isSidechain }) {
  if (type === 'response_item' && /_call$/.test(payload.type)) {
    const input = payload.arguments ? JSON.parse(payload.arguments) : { patchText: payload.input };
    return [{ id: payload.call_id, name: payload.name ?? '', input }];
  }
  if (parts) return parts.flatMap(({ tool, state }) => (state?.status === 'completed' ? { name: tool, ...state } : []));
  const blocks = Array.isArray(message?.content) && !isSidechain ? message.content : [];
  return blocks.flatMap((block) => (/^tool(_use|Call)$/.test(block.type) ? { input: block.arguments, ...block } : []));
}

function hasFailed(id, text) {
  const at = text.search(new RegExp(`(?:"tool_use_id"|"toolCallId"|output","call_id"): ?"${id}"`));
  const result = text.slice(text.lastIndexOf('\n', at), text.indexOf('\n', at));
  return id !== undefined && (at === -1 || /"is_?error": ?true|verification failed/i.test(result));
}

function filesOf(record, cwd, text) {
  const [edited, read] = [[], []];
  for (const { id, name, input = {} } of callsIn(record)) {
    const [path, command] = [input.file_path ?? input.filePath ?? input.path, String(input.command ?? input.cmd ?? '')];
    const named = (file) => posix.resolve(input.workdir ?? cwd, file).replace(`${cwd}/`, '');
    const patched = Array.from(String(input.patchText ?? command).matchAll(PATCHED), ([, file]) => file);
    const printed = /\bcd /.test(command) ? [] : Array.from(command.matchAll(PRINTED), ([, file]) => file);
    const [writes, reads] = [
      path && EDITS.test(name) ? [path] : patched,
      path && /^read$/i.test(name) ? [path] : printed,
    ];
    if (writes.length + reads.length === 0 || hasFailed(id, text)) continue;
    edited.push(...writes.map(named));
    read.push(...reads.map(named));
  }
  return { edited, read };
}

const startsTurn = (record) =>
  isPrompt(record) ||
  record.payload?.type === 'task_started' ||
  record.info?.role === 'user' ||
  (record.type === 'message' && record.message.role === 'user');

function readSession(path) {
  const text = readFileSync(path, 'utf8');
  const lines = text.split('\n');
  const exported = path.endsWith('.json') && JSON.parse(text);
  const records = exported ? exported.messages : lines.filter(Boolean).map((line) => JSON.parse(line));
  const cwd = exported ? exported.info.directory : /"cwd":"([^"]+)"/.exec(text)?.[1];
  const { rules = [], junk = [], written = [] } = LABELS[basename(path)] ?? {};
  const quoted = ([line, at, length]) => JSON.parse(`"${lines[line - 1].slice(at, at + length)}"`);
  return {
    name: basename(path),
    /** The file as it stood after so many records. */
    textOf: (count) =>
      exported
        ? JSON.stringify({ ...exported, messages: records.slice(0, count) })
        : `${lines.slice(0, count).join('\n')}\n`,
    records: records.map((record) => ({ startsTurn: startsTurn(record), ...filesOf(record, cwd, text) })),
    rules: rules.map(quoted),
    junk: junk.map(quoted),
    written,
  };
}

/** Those with two prompts or more. */
export function readSessions() {
  const { QUICKSAVE_REAL_SESSIONS: real, QUICKSAVE_CORPUS: corpus } = process.env;
  const folders = [real, ...['claude-code', 'codex', 'pi'].map((agent) => corpus && join(corpus, agent))];
  return folders
    .filter((folder) => folder && existsSync(folder))
    .flatMap((folder) => readdirSync(folder).flatMap((name) => (/\.jsonl?$/.test(name) ? join(folder, name) : [])))
    .map(readSession)
    .filter(({ records }) => records.filter(({ startsTurn }) => startsTurn).length > 1);
}

// Code given to an interpreter on the command line or on its input. Only the plainest calls are recognised.
import { shellCommand } from '../model/text.js';
import { byName, type Call, type Effect, wordSet } from './call.js';
import { lastValue, readArguments } from './options.js';
import { normalUrl, withOneLoopback } from './request.js';

// Each closing quote is optional, so that an unclosed one is not searched for again and again.
const QUOTED = String.raw`"(?:[^"\\\n]|\\[^])*"?|'(?:[^'\\\n]|\\[^])*'?`;
const PYTHON_TEXT = new RegExp(`"""[^]*?(?:"""|$)|'''[^]*?(?:'''|$)|${QUOTED}|#.*`, 'g');
const JAVASCRIPT_TEXT = new RegExp(String.raw`${QUOTED}|\x60(?:[^\x60\\]|\\[^])*\x60?|//.*|/\*[^]*?(?:\*/|$)`, 'g');

const INTERPRETERS = byName({
  python: { codeOptions: ['-c'], text: PYTHON_TEXT },
  'node bun tsx ts-node': { codeOptions: ['-e', '--eval', '-p', '--print', '-pe'], text: JAVASCRIPT_TEXT },
});

const METHODS = '(post|put|patch|delete)';
const MEANINGFUL_TEXT = new RegExp(`^.(${METHODS}|method).$`, 'i');
const CLIENT_CALL = new RegExp(String.raw`\b(?:requests|httpx|axios|got|ky|superagent)\.${METHODS}\s*\(`);
const SESSION_CALL = new RegExp(String.raw`\b(?:session|client|s|Session\(\)|Client\(\))\.${METHODS}\s*\(`);
const NAMED_METHOD = new RegExp(String.raw`(?:\bmethod['"]?\s*[:=]|\brequest\()\s*['"\x60]${METHODS}`, 'i');
const SENDS = /\b(fetch|request|Request|axios|urlopen)\s*\(/;
const URLLIB_BODY = /\b(urlopen|Request)\([^()]{0,300}(\bdata\s*=|,\s*(b['"]|json\.dumps|data\b))/;
const MAILS = /\.(sendmail|send_message|sendMail)\s*\(/;
const STARTS =
  /^[^#/\n]{0,200}\b(?:subprocess\.\w+|os\.system|exec(?:File)?Sync|execFile|spawn(?:Sync)?)\(\s*([^\n]{1,1000})/gm;
const DELETES = /\b(rmtree|rmSync|unlinkSync|os\.(remove|unlink)|(fs|promises)\.(rm|unlink))\s*\(|\.unlink\(/;
const WRITES = [
  /\bwriteFile(?:Sync)?\(\s*['"]([^'"\n]{1,500})['"]/g,
  /\bopen\(\s*['"]([^'"\n]{1,500})['"],\s*(?:mode=)?['"]w/g,
  /\bPath\(['"]([^'"\n]{1,500})['"]\)\.write_/g,
];
const HELD_OR_WRITTEN =
  /\b(\w{1,40}) ?= ?(?:(?:pathlib\.)?Path\()?['"]([^'"\n]{1,500})['"]|\b(\w{1,40})\.write_(?:text|bytes)\(|\bopen\((\w{1,40}), ?['"][wa]|\bwriteFile(?:Sync)?\((\w{1,40}),/g;

/** The code without its comments and the contents of its strings, which are not run. */
const bareOf = (code: string, text: RegExp): string =>
  code.replace(text, (one) => (MEANINGFUL_TEXT.test(one) ? one : '""'));

function inlineCode(call: Call): { code: string; bare: string } | null {
  const interpreter = INTERPRETERS.get(call.program);
  if (!interpreter) return null;
  const { codeOptions, text } = interpreter;
  const read = readArguments(call.args, wordSet(`${codeOptions.join(' ')} --input-type -r --require --import`), true);
  const readsInput = (read.operands[0] ?? '-') === '-' && call.input?.isLiteral;
  const code = lastValue(read, ...codeOptions) ?? (readsInput ? call.input?.text : undefined);
  return code === undefined ? null : { code, bare: bareOf(code, text) };
}

function methodIn(bare: string): string | undefined {
  const viaSession = /\b(requests|httpx|aiohttp)\b/.test(bare) ? SESSION_CALL.exec(bare) : null;
  const named = SENDS.test(bare) ? NAMED_METHOD.exec(bare) : null;
  const implied = /\burlopen\(/.test(bare) && URLLIB_BODY.test(bare) ? 'post' : undefined;
  return ((CLIENT_CALL.exec(bare) ?? viaSession ?? named)?.[1] ?? implied)?.toUpperCase();
}

/** What this Python or JavaScript sends, where it does so in a plain way. */
export function codeEffect(interpreter: string, code: string): Effect | null {
  const bare = bareOf(code, INTERPRETERS.get(interpreter)?.text ?? JAVASCRIPT_TEXT);
  const method = methodIn(bare);
  const payload = withOneLoopback(code).replace(/\s+/g, ' ').replaceAll("'", '"').trim();
  if (!method) return MAILS.test(bare) ? { kind: 'message', target: `mail (from ${interpreter} code)`, payload } : null;
  const url = /https?:\/\/[^\s'"`]+/.exec(code)?.[0];
  return { kind: 'http', target: `${method} ${url ? normalUrl(url) : `(from ${interpreter} code)`}`, payload };
}

export function inlineRequest(call: Call): Effect | null {
  const inline = inlineCode(call);
  const effect = inline && codeEffect(call.program, inline.code);
  return effect && { ...effect, isCode: true };
}

/** The commands that the code starts, as far as it spells them out. */
export function commandsIn(code: string): string[] {
  return Array.from(code.matchAll(STARTS), ([, args = '']) => {
    const words = Array.from(args.matchAll(new RegExp(`${QUOTED}|\x60[^\x60]*\x60`, 'g')), ([one]) => one.slice(1, -1));
    return args.includes('[') && !words[0]?.includes(' ') ? shellCommand(...words) : (words[0] ?? '');
  });
}

/** The paths that the code opens for writing, where it spells them out. */
export const inlineCodeWrites = (call: Call): string[] =>
  WRITES.flatMap((pattern) => [...(inlineCode(call)?.code.matchAll(pattern) ?? [])].map(([, path = '']) => path));

/** Those too that it first puts in a variable, as a script that patches a file mostly does. */
export function inlineCodeEdits(call: Call): string[] {
  const code = inlineCode(call)?.code ?? '';
  const held = new Map<string, string>();
  const uses = [...code.matchAll(HELD_OR_WRITTEN)].flatMap(([, name, path, ...written]) => {
    if (name && path) held.set(name, path);
    return held.get(written.find(Boolean) ?? '') ?? [];
  });
  return [...inlineCodeWrites(call), ...uses];
}

export const inlineCodeDeletes = (call: Call): boolean => DELETES.test(inlineCode(call)?.bare ?? '');

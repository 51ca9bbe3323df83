// Reads the files that people keep credentials in. There, any value under a telling name is one.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'dotenv';
import type { PathRules } from '../model/layers.js';
import { MIB } from '../model/limits.js';
import { joinPath } from '../model/paths.js';
import { CREDENTIALS_FILE, type Secret } from '../model/secrets.js';
import { decode } from '../store/decode.js';
import { distinct } from './known-values.js';
import { refersToSecrets } from './kubernetes.js';
import { holdsCredentials, isCredentialFile, isEnvFile, isTestFile, nameOfOneValue } from './names.js';
import { findSecrets } from './rules.js';
import { credentialsIn, describesSetting, kindOfName, namesPublicValue } from './setting-names.js';
import {
  isDisguisedStock,
  isLongAndRandom,
  isMadeUp,
  isPath,
  isPlaceholder,
  isRandom,
  isStock,
  isWord,
} from './values.js';

export const MAX_CREDENTIAL_FILE_BYTES = 16 * MIB;
/** Between a name and its value. */
const MAX_GAP = 8;
const OTHER_PEOPLES_CODE = new Set(['node_modules', '.venv', 'venv', 'site-packages', '__pycache__']);

type Setting = readonly [name: string, value: string];

/** A shell reads `a#b` whole where dotenv stops at `#`, and a commented-out credential is still one. */
const AS_SHELL_READS = /^[ \t#]*(?:export[ \t]+)?([\w.-]+)=["']?([^\s"']+)["']?[ \t]*(?:[ \t]#.*)?\r?$/gm;
const DEFAULT = /\$\{(\w+):?[-=]["']?([^}"']+)["']?\}/g;
/** A line of YAML, TOML or INI, or a member of JSON. */
const SETTING =
  /"([^"\n]{1,100})"\s*:\s*"((?:[^"\\\n]|\\.)*)"|^[ \t#-]*(?:\/\/\S*:)?([\w.-]+)[ \t]*[=:][ \t]*(?:"(.*)"|'(.*)'|(\S.*?))(?:[ \t]+#.*)?[ \t]*\r?$/gm;
/** Files whose passwords have a place and no name. */
const BY_PLACE: [file: RegExp, password: RegExp][] = [
  [/[._]netrc$/, /\b(?:password|account)\s+"?([^\s"]+)/g],
  [/pgpass(\.conf)?$/, /^(?!#)(?:[^:\n]*:){4}(.+?)\r?$/gm],
  [/\.git-credentials$/, /:\/\/(?:[^:@\n]*:)?(.+)@/g],
  [/\.bundle\/config$/, /^BUNDLE_\w+: "?[\w.@%-]+:([^\s"/]+)"?\r?$/gm],
  [/\.htpasswd$/, /:(\S+)/g],
  [/(\.vault-token|\.key|vault[-_]pass\w*(\.txt)?)$/, /^\s*(\S+)\s*$/g],
];
const DESCRIPTIVE =
  /^(apiVersion|kind|name|namespace|type|host|user(name)?|login|database|adapter|region|env(ironment)?|app)$/i;

function settingsOf(path: string, text: string): Setting[] {
  const pairs = (pattern: RegExp): Setting[] =>
    Array.from(text.matchAll(pattern), ([, ...groups]) => {
      const [name = '', value = ''] = groups.filter((group) => group !== undefined);
      return [name, value];
    });
  const name = nameOfOneValue(path);
  if (name !== null) return /^\s*\S+\s*$/.test(text) ? [[kindOfName(name) ? name : `${name}_key`, text.trim()]] : [];
  if (refersToSecrets(text)) return [];
  const placed = BY_PLACE.find(([file]) => file.test(path))?.[1];
  if (placed) return Array.from(text.matchAll(placed), ([, value = '']) => ['password', value]);
  if (!isEnvFile(path) && !path.endsWith('.envrc')) return pairs(SETTING);
  const assigned = [...Object.entries(parse(text)), ...pairs(AS_SHELL_READS)];
  const defaults = assigned.flatMap(([name, value]) =>
    Array.from(value.matchAll(DEFAULT)).flatMap(([, inner = '', fallback = '']): Setting[] => [
      [name, fallback],
      [inner, fallback],
    ]),
  );
  return [...assigned, ...defaults];
}

/** A setting as the file has it, from its name to its value. */
function phraseIn(text: string, name: string, value: string): string {
  const start = text.indexOf(name);
  const end = start === -1 ? -1 : text.indexOf(value, start + name.length);
  return end === -1 || end - start > name.length + MAX_GAP ? `${name}=${value}` : text.slice(start, end + value.length);
}

/** A password that is also the user or database beside it counts only where it is assigned. */
export function secretsInCredentialFile(path: string, bytes: Buffer): Secret[] {
  const text = decode(bytes);
  const settings = settingsOf(path, text);
  const names = new Set(
    settings
      .filter(([name, value]) => /(USER|USERNAME|DB|DATABASE|NAME)$/i.test(name) && !isRandom(value))
      .map(([, value]) => value),
  );
  // State files are mostly ids, which look as random as keys do.
  const named = /\.tfstate/.test(path)
    ? settings.filter(([name]) => /password|token/.test(kindOfName(name) ?? ''))
    : settings;
  const assigned = named.flatMap(([label, setting]) =>
    credentialsIn(label, setting).map((value): Secret => {
      const phrase = phraseIn(text, label, setting);
      if (names.has(value) || (isWord(value) && isStock(value))) return { value: phrase, label, certainty: 'weak' };
      const isExample = isMadeUp(value) || isDisguisedStock(value);
      return { value, label, phrase, ...(isExample && { certainty: 'weak' }) };
    }),
  );
  // With more than one value in it, `bin/get-token` is a program.
  const found = (nameOfOneValue(path) === null ? findSecrets(text) : []).map(
    (secret): Secret => (secret.certainty === 'weak' ? secret : { ...secret, certainty: 'known' }),
  );
  const all = distinct([...assigned, ...found.filter(({ value }) => !names.has(value))]);
  return isTestFile(path)
    ? all.map((secret) => ({ ...secret, certainty: secret.certainty === 'weak' ? 'weak' : 'likely' }))
    : all;
}

/** What keeps a credentials file from plainly holding none: each value, or line, that may be a credential after all. */
export function doubtsAbout(path: string, bytes: Buffer): Secret[] {
  const text = decode(bytes);
  if (refersToSecrets(text)) return [];
  const settings = settingsOf(path, text);
  const isDoubtful = ([name, value]: Setting): boolean => {
    if (
      value === '' ||
      /^(true|false)$/i.test(value) ||
      isPath(value) ||
      (isPlaceholder(value) && !/^\w+$/.test(value))
    )
      return false;
    if (isRandom(value) && !namesPublicValue(name)) return true;
    if (/password|token/.test(kindOfName(name) ?? ''))
      return !/^(change.?me|postgres|example|x+|todo|your_\w+)$/i.test(value);
    // In `secrets.yml`, a word under any name may be one.
    return (
      !isEnvFile(path) &&
      !DESCRIPTIVE.test(name) &&
      !describesSetting(name) &&
      /^\S{6,}$/.test(value) &&
      !/^\p{Lu}\p{Ll}+$/u.test(value)
    );
  };
  const isUnread = (line: string): boolean => {
    if (/^\s*(#|\/\/|;)/.test(line)) return line.split(/\s+/).some(isLongAndRandom);
    return /[\0-\b]/.test(line) || (/\w/.test(line) && !/[:=]|^\s*(\[|\{\{|<%|machine |login |password )/.test(line));
  };
  const doubts = [
    ...settings.filter(isDoubtful).map(([name, value]) => (isWord(value) ? phraseIn(text, name, value) : value)),
    ...text.split(/\r?\n/).filter(isUnread),
  ];
  return doubts.map((value) => ({ value, label: CREDENTIALS_FILE, certainty: 'weak' }));
}

export interface OnDisk {
  folder: string;
  secrets: Secret[];
  /** The credentials files that could not be read. */
  unread: string[];
  /** The git repositories that the search came across, outermost first. */
  repositories: string[];
}

/** The secrets in every such file of the project, ignored ones too, bar the agents' own. */
export function secretsOnDisk(root: string, rules: PathRules): OnDisk {
  const repositories: string[] = [];
  const found: Secret[][] = [];
  const unread: string[] = [];
  const folders = [''];
  const attempt = (path: string, read: () => void): void => {
    try {
      read();
    } catch {
      if (isCredentialFile(path)) unread.push(path);
    }
  };
  const read = (path: string): void => {
    const stats = statSync(join(root, path), { throwIfNoEntry: false });
    if (stats?.isFile() && stats.size > MAX_CREDENTIAL_FILE_BYTES) unread.push(path);
    else if (stats?.isFile()) found.push(secretsInCredentialFile(path, readFileSync(join(root, path))));
  };
  for (const folder of folders) {
    attempt(folder, () => {
      for (const entry of readdirSync(join(root, folder), { withFileTypes: true })) {
        const path = joinPath(folder, entry.name);
        if (entry.name === '.git') repositories.push(folder);
        else if (entry.isDirectory()) folders.push(...(OTHER_PEOPLES_CODE.has(entry.name) ? [] : [path]));
        else if (holdsCredentials(path) && rules.layerOf(path) !== 'local') attempt(path, () => read(path));
      }
    });
  }
  return { folder: root, secrets: found.flat(), unread, repositories };
}

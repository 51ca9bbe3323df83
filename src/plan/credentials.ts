// Finds the credentials that a server's settings spell out.
import { referencesIn, replaceReferences } from '../model/references.js';
import type { Secret } from '../model/secrets.js';
import { findByShape } from '../secrets/patterns.js';
import { findByPlace } from '../secrets/places.js';
import { credentialsIn, embeddedCredentials, isNamedSecret } from '../secrets/setting-names.js';
import { isPlaceholder, isWordy } from '../secrets/values.js';
import type { Field } from './servers.js';

/** `suspected` adds random strings under any name, and words under one like `KEY`. Those may be ids, so they do not make a plan invalid. */
export type Certainty = 'certain' | 'suspected';

export interface Credential {
  /** The variable, header or option that it is given under, if any. */
  name: string;
  value: string;
}

const STAND_IN = '{env:X}';
const SIGN_IN_HEADER = /^((proxy-)?authorization|cookie)$/i;
/** `--token=…`, `API_KEY=…` after `docker -e`, or `Authorization: …` after `--header`. */
const NAMED_WITHIN = /^-{0,2}([\w.-]+)(?:=|: ?(?!\/\/))(.+)$/s;
const NAMES_A_PASSWORD = /pass|secret|pwd/i;
/** The option before a shell's script, as in `bash -c` or `cmd /c`. */
const TAKES_A_SCRIPT = /^(l?c|command)$/i;
const QUOTE = String.raw`\\?["']?`;
const VALUE = String.raw`\\?"([^"\n]*?)\\?"|'([^'\n]*)'|((?:Bearer |Basic |Token )?[^\s"'\\,&;|[\]{}]+)`;
/** `--name value`, `name=value` or `name: value`, in a script, JSON, YAML or TOML. It only looks ahead, since they nest. */
const NAMED_IN_TEXT = new RegExp(
  String.raw`(?<![\w./-])(?=((?:--?([\w-]+)${QUOTE}(?:=|[\s,]+(?:- )?)|([\w.-]+)(?:${QUOTE} *= *(?=["'])|=|${QUOTE}:(?=[ "'\\]) *))(?:${VALUE})))`,
  'g',
);
const PATH = /^(\.{0,2}|~)\//;

/** Keys, and passwords in an address or a request. */
export function evidentCredentials(text: string): Secret[] {
  const inRequests = findByPlace(text).filter(({ label }) => /address|header/.test(label) || /\bcurl /.test(text));
  return [...findByShape(text), ...inRequests.filter(({ certainty }) => certainty !== 'weak')];
}

function inText(name: string, text: string, certainty: Certainty): Credential[] {
  const value = text.replace(/^(Bearer|Basic|Token) +/i, '');
  const isLiteral = (part: string): boolean => !part.includes(STAND_IN) && !isPlaceholder(part);
  const isNamed = SIGN_IN_HEADER.test(name) || value !== text || (isNamedSecret(name, value) && !PATH.test(value));
  // `PROJECT_KEY: BILLING` and `MAX_TOKEN: 100000` are settings.
  const mayBeSetting = value === text && !NAMES_A_PASSWORD.test(name) && (isWordy(value) || /^\d+$/.test(value));
  if (isNamed && isLiteral(value) && !value.startsWith('-') && !(mayBeSetting && certainty === 'certain'))
    return [{ name, value }];
  const parts = [
    ...(certainty === 'suspected' && !value.includes(STAND_IN) ? credentialsIn(name, value) : []),
    ...embeddedCredentials(value),
    ...evidentCredentials(value).map((secret) => secret.value),
  ].filter((part) => isLiteral(part) && value.includes(part) && !(part === value && /^(-|\.{0,2}\/|~\/)/.test(part)));
  return [...new Set(parts)].sort((a, b) => b.length - a.length).map((part) => ({ name, value: part }));
}

/** The settings inside a longer text. `phrase` is each one as it is written there. */
export function settingsIn(text: string): (Credential & { phrase: string })[] {
  return Array.from(text.matchAll(NAMED_IN_TEXT), ([, phrase = '', option, key = '', ...values]) => ({
    name: option ?? key,
    value: values.find(Boolean) ?? '',
    phrase,
  }));
}

/** Takes a script or JSON apart, and leaves a single word alone. */
function inSettings(text: string, certainty: Certainty): Credential[] {
  const settings = /[\s"]/.test(text) ? settingsIn(text) : [];
  return settings.flatMap(({ name, value }) => (isPlaceholder(value) ? [] : inText(name, value, certainty)));
}

export function credentialsInField({ path, name, value }: Field, certainty: Certainty): Credential[] {
  const literal = replaceReferences(value, () => STAND_IN);
  const [, innerName, inner] = (path[0] === 'args' && !TAKES_A_SCRIPT.test(name) && NAMED_WITHIN.exec(literal)) || [];
  const within = innerName && inner ? inText(innerName, inner, certainty) : [];
  const inDefaults = referencesIn(value).flatMap(({ name: variable, fallback = '' }) =>
    [variable, name].flatMap((label) => inText(label, fallback, certainty)),
  );
  const found = [...(within.length > 0 ? within : inText(name, literal, certainty)), ...inDefaults];
  // Of two that overlap the longer goes first, and of two alike the one with the nearer name.
  return [...inSettings(literal, certainty), ...found].sort((a, b) => b.value.length - a.value.length);
}

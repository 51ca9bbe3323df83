// Credentials that are given a name, in any language: `DB_PASSWORD=…`, `"apiKey": "…"`, `--token …`, `<password>…`.
import type { Certainty, Secret } from '../model/secrets.js';
import { isInColumnOfIds } from './headings.js';
import { kindOfName, type NameKind } from './setting-names.js';
import { isCodeOrSetting, isDisguisedStock, isLongAndRandom, isMadeUp, isRandom, isWord, isWordy } from './values.js';

/** The flag `i` would apply to the whole of a pattern, and slow it. */
export const anyCase = (...words: string[]): string =>
  words.flatMap((word) => [word, word.toUpperCase(), word.replace(/[a-z]/, (first) => first.toUpperCase())]).join('|');

const KEYWORD = anyCase(
  'pass',
  'pwd',
  'secret',
  'token',
  'key',
  'auth',
  'credential',
  'salt',
  'psk',
  'mnemonic',
  '_pw',
  '_pat',
  '_pin',
);
const QUOTE = String.raw`\\{0,3}["'\x60]`;
/** `:` or `=` and their kin, perhaps after a type. Also the default of a variable, and a setting's `value`. */
const ASSIGNS = [
  String.raw`[[\])*]{0,2}[ \t]{0,40}(?:(?:: ?(?:&'static )?[\w&]{1,12}|string) =|:[-=]|<-|=>|=(?!=)|:(?!:)|：)\*{0,2}[ \t]{0,40}`,
  String.raw`[\])]? (?:\|\||\?\?|or|\{) (?=${QUOTE})`,
  String.raw`(?:,\s{0,40}|\s{1,40})(?:"Type": ?"SecureString",\s{0,40})?(?:${QUOTE})?(?:[Vv]alue|default)(?:${QUOTE})? ?[:=] ?`,
  String.raw`(?<=<[\w.:-]{1,60}| name="[\w.-]{1,60}")>(?:<!\[CDATA\[)?|</key>\s{0,40}<string>`,
].join('|');
/** Arguments, columns and words of a command. */
const FOLLOWS = String.raw`(?:(?<=["'\x60]), ?|(?<=\b(?:[Ss]et|[Ww]ith)[A-Z]\w{1,30})\()(?=${QUOTE})|[ \t]{1,40}(?:\|[ \t]{1,40})?|\|(?=[^\s|]{12,200}(?![^\r\n]))`;
const SCHEME = '(?:(?:[Bb]earer|Basic|[Tt]oken) |base64:|pass:)?';
/** What a language puts before a string: `b'`, `@"`, `[]byte("`, `SecretStr("`. */
const LITERAL = String.raw`(?:(?:[bu@]|r(?=.\w{8})|(?:\[\]byte|Secret\w{0,8}|String::from|Buffer\.from)\()(?=${QUOTE}))?`;
const QUOTED = String.raw`${LITERAL}(?<quote>${QUOTE})${SCHEME}(?<quoted>(?:(?!\k<quote>)[^\n]){4,4000})\k<quote>`;
const BARE = String.raw`${SCHEME}(?<bare>[^\s"'\x60\\<>]{4,4000})`;
/** A value on a line of its own: under a label or a prompt, in a YAML block or a fence, or where a formatter wrapped it. */
const BELOW = [
  String.raw`(?:\*\*)?(?:(?: is)? ?[:=](?:\*\*)? ?(?:[|>][-+]?|[(\\])?| is| \\)[ \t]*\r?\n`,
  String.raw`\s{0,40}(?:\x60{3}\w*\s{1,40})?(?:\d+[→\t][ \t]*)?`,
  String.raw`["'\x60]?(?<below>[^\s"'\x60\\:]{8,4000})["'\x60]?[,;)]{0,2}[ \t]*(?![^\r\n])`,
].join('');
/** It starts at a keyword, since most words are none, and only looks ahead, since settings nest. */
const NAMED = new RegExp(
  String.raw`(?:${KEYWORD})[\w.-]{0,60}(?![\w.-])(?=(?<closing>${QUOTE})?(?:(?:(?<assigns>${ASSIGNS})|${FOLLOWS})(?:${QUOTED}|${BARE})|${BELOW}))`,
  'g',
);

const MIN_LENGTH = 6;
const MAX_PASSWORD_LENGTH = 200;
const MIN_KEY_LENGTH = 16;
/** A call, an index, a block, or the next member of minified code. */
const SYNTAX =
  /^[!&*]*[\w$.#?:]*[([]|^\*+\)\w+\(|[{}]|,[\w$.]+[:=]|^![!\d]|^(this|self)\.|[a-z]{2}=[\w$]+\.|^(null|true|false)\W|^[\w$]{1,2}\.[\w$]+[.+]/;
/** `user.password`, `Token`, `form_field_2`. */
const NAME =
  /^[!&*@$]*[A-Za-z_$]+(\d{1,2}[A-Za-z_]*)?[?:)\]]*$|^[!&*@$]*[\w$]*[a-z_](\??\.|::|->)[A-Za-z_]|^[a-z\d]+(_[a-z\d]+)+$/;
/** What makes a bare `key` a credential, where it is more often an id or an index. */
const CREDENTIALS_NEARBY =
  /(?:credentials?|secrets?|\bauth|\bapi|username|licen[cs]e)\\?["']?(?: ?[:=]|\])|(?:api|access|secret|licen[cs]e|this|my|your) key\b|[?&]key=/i;
const NEARBY = 100;
/** A shorter number is a count, a time or an id. */
export const NUMERIC_KEY = /^\d{15,}$/;

/** A word as a form shows it, with its punctuation. */
const CAPTION = /^[¿¡]?\p{Lu}?[\p{Ll}-]+[?!:*]{1,2}$/u;
/** The name of a link, a prompt or a message about a password. */
const ABOUT_A_PASSWORD =
  /(?:^|[._-])(?:forgot(?:ten)?|lost|reset|change|confirm|repeat|retype|enter|remember|invalid|wrong|incorrect|missing|weak|label|msg|error)/i;
const WORD_FOR_PASSWORD =
  /^[¿¡]?(?:passwor[dt]|kennwort|wachtwoord|contraseña|senha|hasło|heslo|jelszó|l[öø]senord|passord|adgangskode|salasana|parol[aă]|şifre|lozinka|geslo)\W*$/iu;

/** `Sunshine!` may be a password, so it takes a question, or a name or a word that shows it to be meant for the screen. */
function isCaption(name: string, value: string): boolean {
  if (!CAPTION.test(value) || isRandom(value)) return false;
  return /[?:]$/.test(value) || ABOUT_A_PASSWORD.test(name) || WORD_FOR_PASSWORD.test(value);
}

export const isExpression = (value: string): boolean => SYNTAX.test(value) || (NAME.test(value) && !isRandom(value));

/** How sure a value is, where its place says that it is a password. Null for one that is plainly none. */
export function certaintyOfPassword(value: string): Certainty | null {
  if (isMadeUp(value) || isCodeOrSetting(value)) return null;
  return isDisguisedStock(value) || isWord(value) || (isWordy(value) && !/\d/.test(value)) ? 'weak' : 'likely';
}

interface Assignment {
  name: string;
  kind: NameKind;
  value: string;
  isQuoted: boolean;
  /** As an environment variable, an option or a connection string has it, where a value cannot be code. */
  isOutright: boolean;
  /** Nothing but a space or a comma joins the name to the value. */
  isLoose: boolean;
  /** The text on both sides of the name and its value. */
  around: string;
}

function certaintyOf({ name, kind, value, isQuoted, isOutright, isLoose, around }: Assignment): Certainty | null {
  const certainty =
    value.length < (isOutright && !isWord(value) ? MIN_LENGTH - 1 : MIN_LENGTH) ? null : certaintyOfPassword(value);
  // As Compose and CI files give a variable.
  if (kind === 'password' && !isLoose && /^[A-Z\d]+_[A-Z\d_]+$/.test(name) && /^[a-z-]{8,}$/.test(value) && !isQuoted)
    return certainty;
  if (!isOutright && isCaption(name, value)) return null;
  if (certainty === null || (!isQuoted && !isOutright && isExpression(value))) return null;
  if (/\s/.test(value)) {
    const isPhrase = /MNEMONIC|PHRASE/i.test(name) && /^[a-z]+( [a-z]+){3,}$/.test(value);
    if (
      kind === 'password' &&
      !isLoose &&
      /^\S+( \S+){1,3}$/.test(value) &&
      /[A-Za-z]\d|\d[A-Za-z]/.test(value) &&
      /^[ -~]+$/.test(value)
    )
      return 'weak';
    // A message about a password names it, and a passphrase does not.
    if (kind === 'password' && isOutright && /^[a-z]+( [a-z]+){2,}$/.test(value) && !/pass|secret/.test(value))
      return 'weak';
    const isGenerated =
      /^[ -~]{40,}$/.test(value) &&
      value.split(' ').length <= value.length / 12 &&
      (value.match(/[^\w\s]/g) ?? []).length > value.length / 6;
    return isPhrase || (isGenerated && !isLoose && !/[a-z]{7}/.test(value)) ? 'possible' : null;
  }
  if (/^keys?$/i.test(name))
    return !isLoose && isLongAndRandom(value) && CREDENTIALS_NEARBY.test(around) && !/cache/i.test(around)
      ? 'possible'
      : null;
  if (kind === 'token' && !isLoose && NUMERIC_KEY.test(value)) return certainty;
  if (kind === 'key' || kind === 'mention') {
    const isTelling = kind === 'key' || (isOutright && /^[A-Z\d_]+$/.test(name));
    return isTelling && !isLoose && value.length >= MIN_KEY_LENGTH && isRandom(value) ? certainty : null;
  }
  // A generated password's `-` and `_` cut it into runs that are each too short to judge.
  const isMixed = kind === 'password' && isQuoted && /[a-z][A-Z]/.test(value) && /\d/.test(value);
  if (isRandom(isMixed ? value.replace(/[-_=]/g, '') : value)) return isLoose && value.length < 12 ? null : certainty;
  if (isLoose || (kind === 'token' && !isOutright)) return null;
  if (isOutright) return kind === 'token' && isWordy(value) ? 'weak' : certainty;
  // Labels, selectors and the names of resources are words too.
  if (/^[#.]?[a-z]+([_./:-][a-z]*\d*)+$|[^ -\u024f]|\w\|\d+$/.test(value) || !/[\d!#$%&*+?@^]/.test(value)) return null;
  return certainty;
}

/** The name that ends at `end`, and the character before it. */
function nameAt(text: string, end: number): { name: string; before: string } {
  const [, before = '', name = ''] =
    /(?:\\[nrt]|(^|[^\w.-]))([\w.-]*)$/.exec(text.slice(Math.max(end - 100, 0), end)) ?? [];
  return { name, before };
}

/** A generated password may have brackets. Unlike code, it is random without them, and is all that is left of its line. */
function isBracketedPassword(word: string, after: string): boolean {
  const isCode = /^[[({]|[$#%]\{|\{\{|\$\(|[,;([{]$|^[\w$.!]+[([].*[)\]](\.\w+)?$/.test(word);
  return (
    /[()[\]{}]/.test(word) && !isCode && /^[ \t]*(\r?\n|$| #)/.test(after) && isRandom(word.replace(/[()[\]{}]/g, ''))
  );
}

/** With no name on its line, only a random value is plainly not the next setting, statement or sentence. */
function isValueBelow(value: string): boolean {
  return isRandom(value) && !isExpression(value) && !/^[\w.-]+=[^=]|^[#<]|^\/\//.test(value);
}

export function findAssigned(text: string): Secret[] {
  const found: Secret[] = [];
  for (const { 0: keyword, index, groups = {} } of text.matchAll(NAMED)) {
    const { closing, below, quoted = below, bare: word = '' } = groups;
    if (below !== undefined && !isValueBelow(below)) continue;
    const assigns = below === undefined ? groups.assigns : ':';
    // Only a token is this long, and judging all of a line of minified code at each of its names would take very long.
    const bare = word.length > MAX_PASSWORD_LENGTH ? (/^[\w+/.~%-]*={0,2}/.exec(word)?.[0] ?? '') : word;
    // Most of what follows a keyword is prose.
    if (assigns === undefined && quoted === undefined && /^[A-Za-z][a-z]*\W*$/.test(bare)) continue;
    const { name, before } = nameAt(text, index + keyword.length);
    const kind = (before === ';' || quoted !== undefined) && /^pwd$/i.test(name) ? 'password' : kindOfName(name);
    if (
      kind === null ||
      (name === 'PASS' && (assigns !== '=' || !isRandom(quoted ?? bare))) ||
      (assigns === undefined && /^pass$/i.test(name)) ||
      (before === '/' && assigns?.startsWith(':'))
    )
      continue;
    const label = isRandom(name) ? 'credential' : name.replace(/^[-.]+/, '').slice(-60);
    const end = index + keyword.length + (closing ?? '').length + (assigns ?? '').length + bare.length;
    if (kind === 'password' && assigns !== undefined && isBracketedPassword(bare, text.slice(end, end + NEARBY))) {
      found.push({ value: bare, label, certainty: 'possible' });
      continue;
    }
    const isOption = name.startsWith('-') && closing === undefined;
    const isVariable = /^[A-Z\d_]+$/.test(name);
    const isTight = assigns === '=' && closing === undefined;
    const isOutright =
      (isTight && (isOption || isVariable || (/[;?&=]/.test(before) && !name.includes('.') && !SYNTAX.test(bare)))) ||
      (isOption && kind === 'password') ||
      assigns === ':-';
    // A comma, a semicolon or an ampersand may end the value or be part of it.
    const ended = bare.replace(/[,;&|](?:[A-Za-z_][\w .-]*(?:[=:].*)?)?$|[;&][A-Za-z_][\w.-]{2,}=.*/, '');
    const value =
      quoted ?? (isRandom(ended) || !isRandom(bare) || bare.includes('=') ? ended : bare).replace(/[,;.)}\]]+$/, '');
    if (isOutright && quoted === undefined && /^[a-z_.]{3,}[([]/.test(value)) continue;
    // A badge's address has a short token that is meant to be seen.
    if (/[?&]/.test(before) && kind === 'token' && value.length < MIN_KEY_LENGTH) continue;
    const isLoose = assigns === undefined && !isOutright;
    const around = text.slice(Math.max(index - NEARBY, 0), end + (quoted ?? '').length + NEARBY / 2);
    const certainty = certaintyOf({ name, kind, value, isQuoted: quoted !== undefined, isOutright, isLoose, around });
    if (certainty === null || (certainty === 'weak' && isOption && !isTight && isWordy(value))) continue;
    const bar = /^ *\|/.exec(text.slice(index + keyword.length, index + keyword.length + NEARBY));
    if (bar && isInColumnOfIds(text, index + keyword.length + bar[0].length)) continue;
    const isLiteral = (quoted !== undefined && !isOutright) || /["'`]/.test(before);
    found.push({
      value,
      label,
      certainty: certainty === 'likely' && isLiteral ? 'possible' : certainty,
    });
  }
  return found;
}

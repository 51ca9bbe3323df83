// The ways that a secret may be written, other than as it is.
import type { Secret } from '../model/secrets.js';
import { slugOf } from '../model/text.js';
import { BYTE_LIST_HINT, byteListsIn } from '../store/byte-lists.js';
import { isStock, isWord, isWordy } from './values.js';

/** A shorter value's base64 would turn up by chance. */
const MIN_ENCODED_LENGTH = 6;
/** On one line, or wrapped as `base64` and PEM do. */
const BASE64 =
  /(?<![A-Za-z0-9+/])(?:(?:[A-Za-z0-9+/]{60,76}\n){1,2000}[A-Za-z0-9+/]{0,76}|[A-Za-z0-9+/]{16,100000})={0,2}/g;
const HEX = /[\da-f]{16,100000}/gi;
const WIDE_TEXT = /(?:[\t-~]\0){4,}[\t-~]?/g;
const PRINTED_BUFFER = /(?<=<Buffer )[\da-f]{2}(?: [\da-f]{2}){3,}/g;

/** The encodings that hide a value from a search for its forms: wrapped base64, UTF-16 and bytes as numbers. */
export const HIDING_HINT = new RegExp(
  [
    String.raw`\n(?<=[A-Za-z0-9+/]{60}\r?\n)|\\n(?<=[A-Za-z0-9+/]{60}(?:\\r)?\\n)`,
    String.raw`\0[!-~]\0[!-~]\0[!-~]|\\u0000[!-~]\\u0000|<Buffer `,
    BYTE_LIST_HINT.source,
  ].join('|'),
);

/** The characters of base64 that depend on the value alone, at each of the three offsets that it may have. */
function base64Forms(bytes: Buffer): string[] {
  return [0, 1, 2].flatMap((offset) => {
    const shifted = Buffer.concat([Buffer.alloc(offset), bytes]);
    const [start, end] = [Math.ceil((offset * 4) / 3), Math.floor((shifted.length * 4) / 3)];
    return [shifted.toString('base64').slice(start, end), shifted.toString('base64url').slice(start, end)];
  });
}

/** The ways that a value may be printed. */
export function spellings(value: string): Iterable<string> {
  if (/^[\w.-]+$/.test(value)) return [value];
  const whole = Buffer.from(value).toString();
  const inHtml = value.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  const inShell = value.replace(/[^\w@%+=:,./-]/g, '\\$&');
  const printed = [value, JSON.stringify(value).slice(1, -1), encodeURIComponent(whole), inHtml, inShell];
  return new Set([...printed, value.normalize('NFC'), value.normalize('NFD')]);
}

/** In lower case, with each character where it was. Only `İ` would grow. */
export const foldCase = (text: string): string => text.replaceAll('İ', 'i').toLowerCase();

/** Whether text that is like the value, bar its letter case and punctuation, must have been made from it. */
export function isTellingWhenFolded(value: string): boolean {
  const slug = slugOf(value);
  // The password `shop_dev` is made from a name, such as the branch `shop-dev`, and not the other way.
  const words = slug.split('-');
  const isPlain = words.length === 2 && value === foldCase(value);
  const isName = isWordy(value) && !/\d/.test(value) && (isPlain || isStock(words.at(-1) ?? ''));
  return slug.length >= MIN_ENCODED_LENGTH && !isWord(slug) && !isStock(slug) && !isName;
}

/** What a word would say if it were base64 or hex, from whichever character that starts at. */
export function decodings(word: string): string[] {
  const hex = word.match(HEX)?.join('') ?? '';
  return [
    ...[0, 1, 2, 3].map((start) => Buffer.from(word.slice(start), 'base64')),
    ...[0, 1].map((start) => Buffer.from(hex.slice(start), 'hex')),
  ].map((bytes) => bytes.toString('latin1'));
}

export function encodedForms(value: string): string[] {
  const bytes = Buffer.from(value);
  return value.length < MIN_ENCODED_LENGTH ? [] : [...base64Forms(bytes), bytes.toString('hex')];
}

/** Null for base64 that is not of text. */
function textOf(base64: string): string | null {
  const isText = Buffer.from(base64.slice(0, 16), 'base64').every((byte) => byte < 0x7f && (byte >= 9 || byte === 0));
  return isText ? Buffer.from(base64, 'base64').toString().replaceAll('\0', '') : null;
}

/** What `find` finds in the parts of a text that are encoded. Each comes both as it is written there, and decoded. */
export function findEncoded(text: string, words: string, find: (decoded: string) => Secret[]): Secret[] {
  const within = (written: string[], decoded: string | null): Secret[] => {
    const found = decoded ? find(decoded) : [];
    const [first] = found;
    return first ? [...written.map((value) => ({ ...first, value })), ...found] : [];
  };
  const inBase64 = (words.match(BASE64) ?? []).flatMap((block) => {
    const lines = block.split('\n').filter(Boolean);
    // What looks like the last line of a block may be a word of its own.
    const whole = textOf(block);
    return whole === null && lines.length > 1
      ? within(lines.slice(-1), textOf(lines.at(-1) ?? ''))
      : within(lines, whole);
  });
  const inWideText = (text.includes('\0') ? (text.match(WIDE_TEXT) ?? []) : []).flatMap((wide) =>
    find(wide.replaceAll('\0', '')).flatMap((secret) => [{ ...secret, value: [...secret.value].join('\0') }, secret]),
  );
  const inBuffers = (text.includes('<Buffer ') ? (text.match(PRINTED_BUFFER) ?? []) : []).flatMap((hex) =>
    within([hex], Buffer.from(hex.replaceAll(' ', ''), 'hex').toString()),
  );
  const inLists = Array.from(byteListsIn(text)).flatMap(({ written, bytes }) =>
    within([written], bytes.toString().replaceAll('\0', '')),
  );
  return [...inBase64, ...inWideText, ...inBuffers, ...inLists];
}

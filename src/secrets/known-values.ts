// The one set of values that an export looks for everywhere: in every spelling, in base64, and cut short.
import { CERTAINTIES, type Secret } from '../model/secrets.js';
import { encodedForms, foldedForms, spellings } from './encodings.js';
import { MIN_PART, standsAlone, ValueIndex } from './value-index.js';
import { isRandom, isWord } from './values.js';

/** Past this, a value is a blob that was found in an encoding, and has no other forms worth looking for. */
const MAX_SPELT_LENGTH = 500;
const MIN_START = 5;
const ELLIPSIS_HINT = /[!-~](?:\xe2\x80\xa6|\\u2026)/;
const BASE64_HINT = /[A-Za-z0-9+/]{16}/;
const BASE64_CHARACTER = /[A-Za-z0-9+/_=-]/;
/** How signed tokens, AWS session tokens and private keys all begin. */
const COMMON_START = /^(eyJ[\w-]+\.[\w-]+\.|IQoJb3JpZ2luX2Vj.?|LS0tLS1CRUdJTi.{0,50}|MI[A-Z].{0,45}|b3BlbnNzaC1rZXk.*)/;

const rankOf = ({ certainty = 'known', isOneOfMany }: Secret): number =>
  2 * CERTAINTIES.indexOf(certainty) + (isOneOfMany ? 1 : 0);

const isSpelt = ({ value, isOnlyPrivate }: Secret): boolean => value.length <= MAX_SPELT_LENGTH && !isOnlyPrivate;
const hasOtherForms = (secret: Secret): boolean => isSpelt(secret) && !secret.isOneOfMany;

export const isSurer = (secret: Secret, than: Secret | undefined): boolean => !than || rankOf(secret) < rankOf(than);

/** One of each value, as the surest of its sources has it. */
export function distinct(secrets: Iterable<Secret>): Secret[] {
  const byValue = new Map<string, Secret>();
  for (const secret of secrets) if (isSurer(secret, byValue.get(secret.value))) byValue.set(secret.value, secret);
  return [...byValue.values()];
}

/** The longest stretch of a value that reads the same however JSON escapes it. */
function plainPart(value: string): string {
  return value
    .split(/[^ !#-%(-.0-;=?-[\]-~]/)
    .reduce((longest, part) => (part.length > longest.length ? part : longest));
}

/** A secret as a text has it. `whole` is the value that it is a spelling or a part of. */
export type Match = Secret & { whole: string };

export class KnownValues {
  private readonly forms = new Map<string, { secret: Secret; isEncoded: boolean }>();
  /** The starts of random values that are too short for the index, which count where an ellipsis follows. */
  private readonly starts = new Map<string, Secret>();
  private readonly index: ValueIndex;
  /** Of the forms that JSON would escape. */
  private plainParts: ValueIndex | undefined;
  /** Whether some values show in base64 only once that is decoded. */
  private readonly needsDecoding: boolean;

  /** `onFound` hears of each secret that a text holds whole. A spelling that is `harmless` is not looked for. */
  constructor(
    secrets: readonly Secret[],
    private readonly onFound?: (secret: Secret) => void,
    harmless: Iterable<string> = [],
  ) {
    const surestLast = distinct(secrets).sort((a, b) => rankOf(b) - rankOf(a));
    for (const secret of surestLast.filter((one) => one.certainty !== 'weak' && hasOtherForms(one))) {
      // `Summer-2024` in lower case may well be there for its own sake.
      const folded: Secret = isRandom(secret.value) ? secret : { ...secret, certainty: 'weak' };
      for (const form of foldedForms(secret.value)) this.forms.set(form, { secret: folded, isEncoded: false });
    }
    for (const secret of surestLast) {
      const { value } = secret;
      const isEncodable = hasOtherForms(secret);
      for (const form of isEncodable ? encodedForms(value) : []) this.forms.set(form, { secret, isEncoded: true });
      for (const form of isSpelt(secret) ? spellings(value) : [value, JSON.stringify(value).slice(1, -1)])
        this.forms.set(form, { secret, isEncoded: false });
      const hasTellingStart =
        isEncodable && isRandom(value) && !COMMON_START.test(value) && !/^[A-Za-z]*[_-]/.test(value);
      for (let end = MIN_START; hasTellingStart && end < Math.min(MIN_PART, value.length); end++)
        this.starts.set(value.slice(0, end), secret);
    }
    for (const form of harmless) this.forms.delete(form);
    this.index = new ValueIndex(this.forms.keys());
    this.needsDecoding = surestLast.some(({ isOneOfMany }) => isOneOfMany);
  }

  /** For raw or JSON-escaped text, read as Latin-1. */
  mayBeIn(raw: string): boolean {
    if (this.forms.size === 0) return false;
    if (this.needsDecoding && BASE64_HINT.test(raw)) return true;
    this.plainParts ??= new ValueIndex([...this.forms.keys()].map(plainPart).filter((part) => !this.forms.has(part)));
    return (
      [this.index, this.plainParts].some((index) => !index.occurrences(raw).next().done) ||
      (this.starts.size > 0 && ELLIPSIS_HINT.test(raw))
    );
  }

  find(text: string): Match[] {
    const found = this.starts.size > 0 && text.includes('…') ? this.findCutShort(text) : [];
    for (let { value: form, start, end } of this.index.occurrences(text)) {
      const { secret, isEncoded = false } = this.forms.get(form) ?? {};
      if (!secret) continue;
      const isWhole = end - start === form.length;
      if (isWhole ? !standsAlone(text, start, end) : !isTellingPart(text.slice(start, end), form, secret, isEncoded))
        continue;
      if (!isEncoded && isWord(form) && /[a-z]/.test(text[end] ?? '')) continue;
      if (isWhole) this.onFound?.(secret);
      // The characters at its edges are partly the secret's.
      for (
        let most = 2;
        isEncoded && most > 0 && BASE64_CHARACTER.test(text[start - 1] ?? '') && text[start - 1] !== '=';
        most--
      )
        start--;
      for (let most = 4; isEncoded && most > 0 && BASE64_CHARACTER.test(text[end] ?? ''); most--) end++;
      // A certificate shares a part with its private key.
      const isTelling = isWhole || (secret.label !== 'private key' && (end - start) * 2 >= form.length);
      found.push({
        ...secret,
        value: text.slice(start, end),
        whole: secret.value,
        ...(!isTelling && { certainty: 'weak' }),
      });
    }
    return found;
  }

  private findCutShort(text: string): Match[] {
    return text
      .split('…')
      .slice(0, -1)
      .map((before) => before.slice(-MIN_PART))
      .flatMap((word) =>
        Array.from(word, (_, at) => word.slice(at)).flatMap((value): Match[] => {
          const secret = this.starts.get(value);
          return secret ? [{ ...secret, value, whole: secret.value, certainty: 'weak' }] : [];
        }),
      );
  }
}

/** Whether part of a value gives something of it away, where another part may be a vendor's prefix or a word. */
function isTellingPart(part: string, form: string, secret: Secret, isEncoded: boolean): boolean {
  if (secret.isOnlyPrivate) return part.length >= 40;
  if (isEncoded) return part.length * 2 > form.length && isRandom(secret.value) && !COMMON_START.test(secret.value);
  const common = COMMON_START.exec(form)?.[0].length ?? 0;
  return isRandom(part.slice(Math.max(common - form.indexOf(part), 0)));
}

// The one set of values that an export looks for everywhere: in every spelling, in base64, and cut short.
import { CERTAINTIES, type Secret } from '../model/secrets.js';
import { slugOf } from '../model/text.js';
import { decodings, encodedForms, foldCase, isTellingWhenFolded, spellings } from './encodings.js';
import { kindOfName } from './setting-names.js';
import { MIN_PART, standsAlone, ValueIndex } from './value-index.js';
import { isRandom, isWord } from './values.js';

/** Past this, a value is a blob that was found in an encoding, and has no other forms worth looking for. */
const MAX_SPELT_LENGTH = 500;
const MIN_START = 5;
const MIN_PRIVATE_PART = 40;
const ELLIPSIS_HINT = /[!-~](?:\xe2\x80\xa6|\\u2026)/;
/** A shorter value would turn up by chance in what is decoded. */
const MIN_DECODED_LENGTH = 8;
const ENCODED_WORD = /[\w+/-]{11,100000}/g;
const MAX_NAME_LENGTH = 100;
const BASE64_CHARACTER = /[A-Za-z0-9+/_=-]/;
/** How signed tokens, AWS session tokens and private keys all begin. */
const COMMON_START = /^(eyJ[\w-]+\.[\w-]+\.|IQoJb3JpZ2luX2Vj.?|LS0tLS1CRUdJTi.{0,50}|MI[A-Z].{0,45}|b3BlbnNzaC1rZXk.*)/;

const rankOf = ({ certainty = 'known', isOneOfMany }: Secret): number =>
  2 * CERTAINTIES.indexOf(certainty) + (isOneOfMany ? 1 : 0);

const isSpelt = ({ value, isOnlyPrivate }: Secret): boolean => value.length <= MAX_SPELT_LENGTH && !isOnlyPrivate;
const isFoldable = (secret: Secret): boolean => isSpelt(secret) && secret.certainty !== 'weak';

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

/** One way to write a secret. A `slug` is what is left of it in a name, such as a memory's file or a branch. */
interface Form {
  text: string;
  secret: Secret;
  kind: 'spelling' | 'encoding' | 'slug';
}

export class KnownValues {
  /** By their text in lower case. The surest come first. */
  private readonly forms = new Map<string, Form[]>();
  /** The starts of random values that are too short for the index, which count where an ellipsis follows. */
  private readonly starts = new Map<string, Secret>();
  private readonly index: ValueIndex;
  /** Of the forms that JSON would escape. */
  private plainParts: ValueIndex | undefined;
  /** Whether some values are too many to encode, so that the text is decoded instead. */
  private readonly needsDecoding: boolean;

  /** `onFound` hears of each secret that a text holds whole. A spelling that is `harmless` is not looked for. */
  constructor(
    secrets: readonly Secret[],
    private readonly onFound?: (secret: Secret) => void,
    private readonly harmless: ReadonlySet<string> = new Set(),
  ) {
    const surestFirst = distinct(secrets).sort((a, b) => rankOf(a) - rankOf(b));
    for (const secret of surestFirst) {
      const { value } = secret;
      const isEncodable = isSpelt(secret) && !secret.isOneOfMany;
      for (const text of isSpelt(secret) ? spellings(value) : [value, JSON.stringify(value).slice(1, -1)])
        this.add({ text, secret, kind: 'spelling' });
      for (const text of isEncodable ? encodedForms(value) : []) this.add({ text, secret, kind: 'encoding' });
      if (isFoldable(secret) && /[^A-Za-z\d]/.test(value)) this.add({ text: slugOf(value), secret, kind: 'slug' });
      const hasTellingStart =
        isEncodable && isRandom(value) && !COMMON_START.test(value) && !/^[A-Za-z]*[_-]/.test(value);
      for (let end = MIN_START; hasTellingStart && end < Math.min(MIN_PART, value.length); end++)
        if (!this.starts.has(value.slice(0, end))) this.starts.set(value.slice(0, end), secret);
    }
    this.index = new ValueIndex(this.forms.keys());
    this.needsDecoding = surestFirst.some(({ isOneOfMany }) => isOneOfMany);
  }

  /** For raw or JSON-escaped text, read as Latin-1. */
  mayBeIn(raw: string): boolean {
    if (this.forms.size === 0) return false;
    this.plainParts ??= new ValueIndex([...this.forms.keys()].map(plainPart).filter((part) => !this.forms.has(part)));
    const folded = foldCase(raw);
    return (
      [this.index, this.plainParts].some((index) => !index.occurrences(folded).next().done) ||
      (this.starts.size > 0 && ELLIPSIS_HINT.test(raw)) ||
      this.findDecoded(raw).length > 0
    );
  }

  find(text: string): Match[] {
    if (this.forms.size === 0) return [];
    const cutShort = this.starts.size > 0 && text.includes('…') ? this.findCutShort(text) : [];
    return [...cutShort, ...this.findForms(text), ...this.findDecoded(text)];
  }

  private add(form: Form): void {
    if (this.harmless.has(form.text) || (form.kind === 'slug' && form.text.length < MIN_START)) return;
    const key = foldCase(form.text);
    if (!this.forms.get(key)?.push(form)) this.forms.set(key, [form]);
  }

  private findForms(text: string): Match[] {
    const [found, folded] = [[] as Match[], foldCase(text)];
    for (let { value: key, start, end } of this.index.occurrences(folded)) {
      const [written, alike] = [text.slice(start, end), this.forms.get(key) ?? []];
      const form = alike.find((one) => one.kind !== 'slug' && one.text.includes(written)) ?? alike[0];
      if (!form || this.harmless.has(written)) continue;
      const [{ secret, kind }, isWhole] = [form, written.length === key.length];
      const offset = key.indexOf(folded.slice(start, end));
      const part = form.text.slice(offset, offset + written.length);
      if (isWhole ? !standsAlone(text, start, end) : !isTellingPart(part, form)) continue;
      const isEncoded = kind === 'encoding';
      if (!isEncoded && isWord(form.text) && /[a-z]/.test(text[end] ?? '')) continue;
      const isFolded = kind === 'slug' || (!isEncoded && written !== part);
      if (isWhole && isFolded && !isFoldedFrom(secret, text, start, end)) continue;
      if (isWhole) this.onFound?.(secret);
      // The characters at its edges are partly the secret's.
      for (
        let most = 2;
        isEncoded && most > 0 && BASE64_CHARACTER.test(text[start - 1] ?? '') && text[start - 1] !== '=';
        most--
      )
        start--;
      for (let most = 4; isEncoded && most > 0 && BASE64_CHARACTER.test(text[end] ?? ''); most--) end++;
      // A certificate shares a part with its private key, and `Summer-2024` in lower case may well be there for its own sake.
      const isTelling =
        (isWhole || (secret.label !== 'private key' && (end - start) * 2 >= key.length)) &&
        (!isFolded || isRandom(secret.value));
      found.push({
        ...secret,
        value: text.slice(start, end),
        whole: secret.value,
        ...(!isTelling && { certainty: 'weak' }),
      });
    }
    return found;
  }

  private findDecoded(text: string): Match[] {
    const words = this.needsDecoding ? (text.match(ENCODED_WORD) ?? []) : [];
    const within = (word: string): Match | undefined =>
      decodings(word)
        .flatMap((decoded) => this.findForms(decoded))
        .find(({ isOneOfMany, value }) => isOneOfMany && value.length >= MIN_DECODED_LENGTH);
    // Most texts hold none, which all of their words together show at less cost.
    if (words.length === 0 || !within(words.join(''))) return [];
    return [...new Set(words)].flatMap((value) => {
      const match = within(value);
      return match ? { ...match, value } : [];
    });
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

/** Whether text that is like a secret, bar its letter case and punctuation, stands for it. A memory's file is named after its text. */
function isFoldedFrom(secret: Secret, text: string, start: number, end: number): boolean {
  if (!isSpelt(secret)) return secret.value.length >= MIN_PRIVATE_PART;
  const [written, after] = [text.slice(start, end), text.slice(end, end + MAX_NAME_LENGTH)];
  // `SHOP_DEV` is the password `shop_dev`, and `SHOP_DEV_URL` and `SMTP_PASSWORD` are names.
  const isAlone = !/(?<!\\)\w$/.test(text.slice(Math.max(start - 2, 0), start)) && !/^\w/.test(after);
  const isRecased =
    isAlone && foldCase(written) === foldCase(secret.value) && !isWord(foldCase(written)) && !kindOfName(written);
  const isFileName = written === slugOf(secret.value) && /^(-[\p{L}\p{N}\p{M}]+)*\.md/u.test(after);
  return isFoldable(secret) && (isRecased || isFileName || isTellingWhenFolded(secret.value));
}

/** Whether part of a value gives something of it away, where another part may be a vendor's prefix or a word. */
function isTellingPart(part: string, { text: form, secret, kind }: Form): boolean {
  if (secret.isOnlyPrivate) return part.length >= MIN_PRIVATE_PART;
  if (kind === 'encoding')
    return part.length * 2 > form.length && isRandom(secret.value) && !COMMON_START.test(secret.value);
  const common = COMMON_START.exec(form)?.[0].length ?? 0;
  return isRandom(part.slice(Math.max(common - form.indexOf(part), 0)));
}

import {
  type ContentScan,
  CREDENTIALS_FILE,
  markerFor,
  type PrivateText,
  type Redactor,
  type Secret,
  type SecretFilter,
} from '../model/secrets.js';
import { sha256 } from '../store/blocks.js';
import { HIDING_HINT } from './encodings.js';
import { scanFile } from './file-scan.js';
import { distinct, KnownValues } from './known-values.js';
import { isCredentialFile } from './names.js';
import { findSecrets } from './rules.js';
import { standsAlone } from './value-index.js';
import { isWord } from './values.js';

/** A shorter word, if it was only seen to be assigned, is redacted there and nowhere else. */
const MIN_WORD_LENGTH = 8;

export interface Surroundings {
  /** The project's folder. A password that is also a word of its path would be found in every record. */
  root?: string;
  privateText?: PrivateText;
  /** Values that the receiver's commit already holds. */
  published?: ReadonlySet<string>;
  /** The session files that the secrets were learnt from. */
  searched?: ReadonlySet<string>;
  /** The files in which these very secrets were looked for and none was found, each as its object and its path. */
  clean?: ReadonlySet<string>;
  /** Values that are no secret, whatever they look like. */
  harmless?: ReadonlySet<string>;
  /** Hears of each of the learnt secrets that a text holds whole. */
  onFound?(secret: Secret): void;
}

/** The values to look for everywhere. One from a credentials file stays out of conversations even if it is published. */
function spreading(secrets: readonly Secret[], published: ReadonlySet<string>, root: string): Secret[] {
  const everyday = new Set([...root.split(/[\\/]/), ...root.split(/[^\p{L}\p{N}]/u)]);
  // A shell reads `SECRET=keyboard cat` only as far as the space.
  const firstWords = new Set(secrets.flatMap(({ value }) => /^\S+(?= )/.exec(value) ?? []));
  return secrets.flatMap((secret): Secret[] => {
    const { value, label, phrase, certainty = 'known' } = secret;
    if (label === CREDENTIALS_FILE) return [];
    if (everyday.has(value) || (isWord(value) && published.has(value)))
      return phrase ? [{ value: phrase, label, certainty: 'weak' }] : [];
    if (!isWord(value)) return published.has(value) && certainty !== 'known' ? [] : [secret];
    if (certainty === 'known') return [secret];
    return value.length >= MIN_WORD_LENGTH && !firstWords.has(value) ? [{ ...secret, certainty: 'weak' }] : [];
  });
}

export class ProjectSecrets implements SecretFilter {
  redactions = 0;
  /** The set that is looked for everywhere. */
  readonly known: readonly Secret[];
  private indexed: KnownValues | undefined;
  private readonly privateValues: KnownValues;
  private readonly published: ReadonlySet<string>;
  private readonly harmless: ReadonlySet<string>;
  private readonly learnt: readonly Secret[];
  private onlyLearnt: Redactor | undefined;

  constructor(
    learnt: readonly Secret[],
    private readonly surroundings: Surroundings = {},
  ) {
    const { root = '', privateText, published = new Set<string>(), harmless = new Set<string>() } = surroundings;
    this.harmless = harmless;
    this.learnt = learnt.filter(({ value }) => !harmless.has(value));
    this.published = published;
    this.known = spreading(distinct(this.learnt), published, root);
    this.privateValues = new KnownValues(
      privateText?.values.map((value) => ({ value, label: privateText.label, isOnlyPrivate: true })) ?? [],
    );
  }

  /** Made on demand, since the digest alone often shows that nothing needs searching. */
  private get values(): KnownValues {
    this.indexed ??= new KnownValues(this.known, this.surroundings.onFound, this.harmless);
    return this.indexed;
  }

  get digest(): string {
    const known = this.known.map(({ value, certainty = 'known' }) => `${certainty} ${value}`);
    return sha256([JSON.stringify([known, this.published, this.harmless].map((values) => [...values].sort()))]);
  }

  isCredentialFile(path: string): boolean {
    return isCredentialFile(path);
  }

  find(text: string): Secret[] {
    const found = findSecrets(text, (plain) => this.values.find(plain)).filter(
      (secret) =>
        'whole' in secret ||
        (!this.harmless.has(secret.value) && (isWord(secret.value) || !this.published.has(secret.value))),
    );
    const { label = '', find } = this.surroundings.privateText ?? {};
    const recalled = find?.(text) ?? [];
    return [
      ...found,
      ...this.privateValues.find(text),
      ...recalled.map((value): Secret => ({ value, label, isOnlyPrivate: true })),
    ];
  }

  isKnownClean(path: string, object: string): boolean {
    return this.surroundings.clean?.has(object + path) ?? false;
  }

  scanContent(path: string): ContentScan {
    return scanFile(path, { values: this.values, published: this.published, harmless: this.harmless });
  }

  forSessionFile(object: string): Redactor {
    if (!this.surroundings.searched?.has(object)) return this;
    if (this.onlyLearnt) return this.onlyLearnt;
    const inPlace = new KnownValues(
      this.learnt.filter(({ value, label }) => isWord(value) && label !== CREDENTIALS_FILE),
    );
    this.onlyLearnt = {
      mayHoldSecret: (raw) => {
        const text = raw.toString('latin1');
        return this.values.mayBeIn(text) || inPlace.mayBeIn(text) || this.mayBePrivate(text) || HIDING_HINT.test(text);
      },
      find: (text) => this.find(text),
      redact: (text, secrets) => this.redact(text, secrets),
    };
    return this.onlyLearnt;
  }

  /** Secrets that overlap become one marker, so that no part of either is left. */
  redact(text: string, secrets: readonly Secret[]): string {
    const spans: { start: number; end: number; label: string }[] = [];
    for (const { value, label } of distinct(secrets).filter(({ value }) => value !== '')) {
      for (let start = text.indexOf(value); start !== -1; start = text.indexOf(value, start + value.length))
        if (standsAlone(text, start, start + value.length)) spans.push({ start, end: start + value.length, label });
    }
    let [redacted, at] = ['', 0];
    for (const { start, end, label } of spans.sort((a, b) => a.start - b.start || b.end - a.end)) {
      if (start >= at) {
        redacted += text.slice(at, start) + markerFor(label);
        this.redactions++;
      }
      at = Math.max(at, end);
    }
    return redacted + text.slice(at);
  }

  private mayBePrivate(raw: string): boolean {
    return this.privateValues.mayBeIn(raw) || (this.surroundings.privateText?.hint.test(raw) ?? false);
  }
}

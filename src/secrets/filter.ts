import { MAX_SECRET_BYTES } from '../model/limits.js';
import { type ContentScan, markerFor, type PrivateText, type Secret, type SecretFilter } from '../model/secrets.js';
import { escapeRegExp } from '../model/text.js';
import { isCredentialFile, isSettingsFile, isTemplate } from './names.js';
import { ANY_HINT, findAssigned, findByShape, isExampleAddress } from './patterns.js';
import { isWordy } from './values.js';

/** A shorter value counts only as a whole word, or "lion" would be found in "million". It may follow `\n` or a flag, as in `-plion`. */
const DISTINCTIVE_LENGTH = 8;

function anyOf(values: Iterable<string>): RegExp | null {
  const longestFirst = [...new Set(values)].sort((a, b) => b.length - a.length);
  const alternatives = longestFirst.map((value) => {
    const literal = escapeRegExp(value);
    return value.length >= DISTINCTIVE_LENGTH ? literal : `(?<!(?<![\\\\-])[A-Za-z0-9])${literal}(?![A-Za-z0-9])`;
  });
  return alternatives.length > 0 ? new RegExp(alternatives.join('|'), 'g') : null;
}

/** The longest stretch of a value that reads the same however JSON escapes it. */
function plainPart(value: string): string {
  return value
    .split(/[^ !#-%(-.0-;=?-[\]-~]/)
    .reduce((longest, part) => (part.length > longest.length ? part : longest));
}

export class ProjectSecrets implements SecretFilter {
  redactions = 0;
  private readonly labels: Map<string, string>;
  private readonly knownValues: RegExp | null;
  private readonly privateValues: RegExp | null;
  private readonly hint: RegExp;
  private readonly replacers = new WeakMap<readonly Secret[], (text: string) => string>();

  constructor(
    known: readonly Secret[],
    private readonly privateText?: PrivateText,
  ) {
    // As a tool's result has them, too.
    const privateValues = privateText?.values.flatMap((value) => [value, JSON.stringify(value).slice(1, -1)]) ?? [];
    this.privateValues = anyOf(privateValues);
    const values = [...known.map(({ value }) => value), ...privateValues];
    this.labels = new Map(known.map(({ value, label }) => [value, label]));
    this.knownValues = anyOf(this.labels.keys());
    // Slashes may be escaped in JSON too, and that would hide an address from its hint.
    this.hint = new RegExp(
      [
        ANY_HINT.source,
        ':\\\\/',
        ...(privateText ? [privateText.hint.source] : []),
        ...new Set(values.map((value) => escapeRegExp(plainPart(value)))),
      ].join('|'),
    );
  }

  isCredentialFile(path: string): boolean {
    return isCredentialFile(path);
  }

  mayHoldSecret(raw: Buffer): boolean {
    return this.hint.test(raw.toString('latin1'));
  }

  find(text: string, purpose: 'redact' | 'withhold' = 'redact'): Secret[] {
    const known = this.knownValues ? (text.match(this.knownValues) ?? []) : [];
    return [
      ...findByShape(text, purpose),
      ...known.map((value) => ({ value, label: this.labels.get(value) ?? 'credential' })),
      ...(purpose === 'redact' ? this.findPrivate(text) : []),
    ];
  }

  scanContent(path: string): ContentScan {
    const [assigns, showsExamples] = [isSettingsFile(path), isTemplate(path)];
    const secretsIn = (window: Buffer): Secret[] => {
      const mayHoldKey = this.mayHoldSecret(window);
      const text = assigns || mayHoldKey ? window.toString() : '';
      const found = [...(assigns ? findAssigned(text) : []), ...(mayHoldKey ? this.find(text, 'withhold') : [])].filter(
        (secret) => !isExampleAddress(secret, text),
      );
      // People copy a template to make their `.env`, so the two share their stand-in values.
      return found.filter(({ value }) => !showsExamples || !isWordy(value.replace(/^\w+=(?=\w)/, '')));
    };
    let tail: Buffer = Buffer.alloc(0);
    const scan = {
      found: null as string | null,
      write: (bytes: Buffer): void => {
        if (scan.found) return;
        const window = tail.length > 0 ? Buffer.concat([tail, bytes]) : bytes;
        scan.found = secretsIn(window).at(-1)?.label ?? null;
        tail = window.subarray(-MAX_SECRET_BYTES);
      },
    };
    return scan;
  }

  redact(text: string, secrets: readonly Secret[]): string {
    const replace = this.replacers.get(secrets) ?? this.replacerFor(secrets);
    this.replacers.set(secrets, replace);
    return replace(text);
  }

  private findPrivate(text: string): Secret[] {
    const { label = '', pattern } = this.privateText ?? {};
    const values = [pattern, this.privateValues].flatMap((one) => (one ? (text.match(one) ?? []) : []));
    return values.map((value) => ({ value, label, isOnlyPrivate: true }));
  }

  private replacerFor(secrets: readonly Secret[]): (text: string) => string {
    const labels = new Map(secrets.map(({ value, label }) => [value, label]));
    const pattern = anyOf(labels.keys());
    if (!pattern) return (text) => text;
    return (text) =>
      text.replace(pattern, (value) => {
        this.redactions++;
        return markerFor(labels.get(value) ?? 'credential');
      });
  }
}

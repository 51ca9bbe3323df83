// Remembers which secrets each file holds, so that a push after each turn searches only what is new.
import { join } from 'node:path';
import type { Redactor, Secret, SecretFilter } from '../model/secrets.js';
import { sha256 } from '../store/blocks.js';
import { readCache, tryWriteCache } from '../store/cache-file.js';
import { distinct } from './known-values.js';
import { findSecrets } from './rules.js';

declare const QUICKSAVE_BUILD: string;

const MOST_REMEMBERED = 20_000;

export class Findings {
  private readonly file: string | null;
  /** Least recently used first. */
  private readonly entries: Map<string, Secret[]>;
  private hasNews = false;

  constructor(cacheFolder: string | null) {
    // Another build's rules would find other things.
    this.file = cacheFolder && join(cacheFolder, `secrets-${QUICKSAVE_BUILD}.json`);
    this.entries = new Map(this.file ? readCache<[string, Secret[]][]>(this.file) : null);
  }

  /** `parts` name content that never changes. */
  of(parts: string[], search: () => Secret[]): Secret[] {
    const key = sha256(parts).slice(0, 32);
    const earlier = this.entries.get(key);
    const found = earlier ?? distinct(search());
    this.hasNews ||= !earlier;
    this.entries.delete(key);
    this.entries.set(key, found);
    return found;
  }

  remember(): void {
    if (this.file && this.hasNews) tryWriteCache(this.file, [...this.entries].slice(-MOST_REMEMBERED));
  }
}

/** A filter that changes and withholds nothing, and notes what the rules find in all that it is shown. */
export class Listener implements SecretFilter {
  readonly heard: Secret[] = [];
  readonly digest = 'listener';

  isCredentialFile = (): boolean => false;
  redact = (text: string): string => text;
  forSessionFile = (): Redactor => this;

  find(text: string): Secret[] {
    for (const secret of distinct(findSecrets(text))) this.heard.push(secret);
    return [];
  }

  scanContent(): ReturnType<SecretFilter['scanContent']> {
    return { write: (bytes) => void this.find(bytes.toString()), end: () => [] };
  }
}

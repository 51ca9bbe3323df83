// All that can be told to be a secret from the text around it, with nothing known beforehand.
import { stripVTControlCharacters } from 'node:util';
import type { Secret } from '../model/secrets.js';
import { findAssigned } from './assignments.js';
import { findEncoded } from './encodings.js';
import { findInManifests } from './kubernetes.js';
import { longWordsIn } from './long-words.js';
import { findByShape } from './patterns.js';
import { findByPlace } from './places.js';
import { findInTables } from './tables.js';

/** Docker, npm and HTTP keep `user:password` in base64, and the password may be used on its own. */
function passwordWithin({ value, ...rest }: Secret): Secret[] {
  const decoded = /^[A-Za-z0-9+/]{8,400}={0,2}$/.test(value) ? Buffer.from(value, 'base64').toString('latin1') : '';
  const password = /^(?:[\w.@-]+:)?([!-~]{8,})\n?$/.exec(decoded)?.[1];
  return password === undefined ? [] : [{ ...rest, value: password }];
}

/** `findKnown` is tried on the text, and on whatever it holds in an encoding. */
export function findSecrets(text: string, findKnown: (text: string) => Secret[] = () => []): Secret[] {
  // Of two that find one value, the earlier has the better label.
  const find = (plain: string, words?: string): Secret[] => {
    // Tools such as grep colour a name apart from its value.
    const uncoloured = plain.includes('\x1b') ? stripVTControlCharacters(plain) : plain;
    const shapes = uncoloured === plain ? findByShape(plain, words) : findByShape(uncoloured);
    return [
      ...findKnown(plain),
      ...shapes,
      ...findByPlace(uncoloured),
      ...findAssigned(uncoloured),
      ...findInManifests(uncoloured),
      ...findInTables(uncoloured),
    ];
  };
  const words = longWordsIn(text);
  const found = find(text, words);
  return [...found, ...found.flatMap(passwordWithin), ...findEncoded(text, words, find)];
}

// Kubernetes manifests, where the kind tells more than any name: all of a Secret's data is meant to be one.
import type { Secret } from '../model/secrets.js';
import { certaintyOfPassword } from './assignments.js';
import { describesSetting, kindOfName } from './setting-names.js';
import { isRandom, isWord } from './values.js';

const SECRET_KIND = /^kind: Secret\r?$/m;
const DATA = /^(data|stringData):\r?\n((?:[ \t].*\r?\n?)+)/gm;
const ENTRY = /^[ \t]+([\w.-]+): ["']?([^\s"']+)["']?\r?$/gm;

/** A manifest such as an ExternalSecret, whose `secretKey: db-password` says where a secret is and not what. */
export function refersToSecrets(text: string): boolean {
  return /^apiVersion: /m.test(text) && /^kind: /m.test(text) && !/^kind: ["']?(Secret|Config|List)\b/m.test(text);
}

function secretsOfEntry(label: string, written: string, isEncoded: boolean): Secret[] {
  const decoded = Buffer.from(written, 'base64').toString('latin1');
  const value = isEncoded && /^[\s -~]+$/.test(decoded) ? decoded.trim() : written;
  if (certaintyOfPassword(value) === null || describesSetting(label) || /\s/.test(value)) return [];
  if (!isRandom(value) && !/password|token/.test(kindOfName(label) ?? '')) return [];
  return [written, value].map((one) => ({ value: one, label, certainty: isWord(one) ? 'weak' : 'possible' }));
}

export function findInManifests(text: string): Secret[] {
  const documents = text.includes('kind: Secret') ? text.split(/^---/m).filter((one) => SECRET_KIND.test(one)) : [];
  return documents
    .flatMap((document) => Array.from(document.matchAll(DATA)))
    .flatMap(([, field, entries = '']) =>
      Array.from(entries.matchAll(ENTRY)).flatMap(([, name = '', value = '']) =>
        secretsOfEntry(name, value, field === 'data'),
      ),
    );
}

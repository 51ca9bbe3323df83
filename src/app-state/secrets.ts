import { jsonStrings } from '../agents/json-strings.js';
import type { LeftOut } from '../model/save.js';
import { type SecretFilter, secretsInFile } from '../model/secrets.js';
import { placeOf } from './values.js';

/** A value with a secret stays home whole, as a file does: a program would take a redacted one for the real thing. */
export function withholding(
  entry: { bucket: string; key: string },
  json: Buffer,
  secrets: SecretFilter,
): LeftOut | null {
  // The strings are searched again without their escapes.
  const strings = (jsonStrings(Buffer.from(`{"value":${json}}`)) ?? []).map(({ value }) => value);
  const content = Buffer.concat([json, Buffer.from(['', entry.key, ...strings].join('\n'))]);
  const [secret] = secretsInFile('value.json', [content], secrets);
  return secret ? { path: placeOf(entry), reason: `holds a secret (${secret.label})` } : null;
}

import { jsonStrings } from '../agents/json-strings.js';
import type { LeftOut } from '../model/save.js';
import type { SecretFilter } from '../model/secrets.js';
import { placeOf } from './values.js';

/** A value with a secret stays home whole, as a file does: a program would take a redacted one for the real thing. */
export function withholding(
  entry: { bucket: string; key: string },
  json: Buffer,
  secrets: SecretFilter,
): LeftOut | null {
  const scan = secrets.scanContent('value.json');
  // The strings are searched again without their escapes.
  const strings = (jsonStrings(Buffer.from(`{"value":${json}}`)) ?? []).map(({ value }) => value);
  scan.write(Buffer.concat([json, Buffer.from(['', entry.key, ...strings].join('\n'))]));
  return scan.found === null ? null : { path: placeOf(entry), reason: `holds a secret (${scan.found})` };
}

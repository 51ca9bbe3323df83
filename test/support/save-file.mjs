// Opens and rebuilds save files with the standard `tar`, from the documented format alone.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';

const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

function objectId(bytes, chunkBytes = 2 ** 20) {
  let id = sha256(bytes.subarray(0, chunkBytes));
  for (let at = chunkBytes; at < bytes.length; at += chunkBytes)
    id = createHash('sha512-256')
      .update(id + sha256(bytes.subarray(at, at + chunkBytes)))
      .digest('hex');
  return id;
}

export function textOfSaveFile(file) {
  return gunzipSync(readFileSync(file)).toString();
}

/** Lets `change` alter the envelope and manifests, then seals the result with valid checksums and no signature. */
export function rewriteSaveFile(file, change, { keepsSignature = false } = {}) {
  const folder = mkdtempSync(`${file}-unpacked-`);
  execFileSync('tar', ['-xzf', file, '-C', folder]);
  const envelope = JSON.parse(readFileSync(join(folder, 'envelope.json'), 'utf8'));
  const put = (text) => {
    const object = objectId(Buffer.from(text));
    writeFileSync(join(folder, 'objects', object), text);
    return { object, size: Buffer.byteLength(text) };
  };
  const manifests = Object.fromEntries(
    Object.entries(envelope.buckets).map(([name, { object }]) => [
      name,
      JSON.parse(readFileSync(join(folder, 'objects', object), 'utf8')),
    ]),
  );
  if (!keepsSignature) delete envelope.signature;
  change({ envelope, manifests, put, folder });
  for (const [name, manifest] of Object.entries(manifests)) {
    envelope.buckets[name] = {
      version: 1,
      portable: true,
      ...envelope.buckets[name],
      object: put(JSON.stringify(manifest)).object,
    };
  }
  envelope.checksum = `sha256:${sha256(JSON.stringify({ ...envelope, checksum: '' }))}`;
  writeFileSync(join(folder, 'envelope.json'), JSON.stringify(envelope));
  execFileSync('tar', [
    '-czf',
    `${folder}.qsave`,
    '-C',
    folder,
    'envelope.json',
    ...readdirSync(folder).filter((name) => name !== 'envelope.json'),
  ]);
  return `${folder}.qsave`;
}

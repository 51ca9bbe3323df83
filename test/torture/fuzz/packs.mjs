// Packs on a remote that is not encrypted, each with a checksum that is right.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';
import { inProject, unlessRefused } from './projects.mjs';
import { spoilBytes, spoilJson, times } from './spoil.mjs';

const sha256 = (...parts) => parts.reduce((hash, part) => hash.update(part), createHash('sha256')).digest();
const packed = (bytes) => brotliCompressSync(bytes, { params: { [constants.BROTLI_PARAM_QUALITY]: 2 } });

export async function* cases({ random, runs, isFull }) {
  const sample = resolve('remote');
  await inProject('.', 'sample', async (project) => {
    await project.remotes.add('drive', sample, { encrypt: false });
    writeFileSync(join(project.root, 'a.txt'), times(300, (at) => `line ${at}\n`).join(''));
    await project.push();
  });
  const key = readdirSync(sample, { recursive: true }).find((name) => /^packs\/.*\/\d+$/.test(name));
  const plain = brotliDecompressSync(readFileSync(join(sample, key)).subarray(0, -32));
  const [contents, chunks] = [JSON.parse(plain.subarray(0, plain.indexOf('\n'))), plain.subarray(plain.indexOf('\n'))];
  const withContents = (text) => packed(Buffer.concat([Buffer.from(text), chunks]));
  const pulling =
    (make, expect = unlessRefused) =>
    (folder) =>
      inProject(folder, 'project', async (project) => {
        const [remote, body] = [join(folder, 'remote'), make()];
        cpSync(sample, remote, { recursive: true });
        writeFileSync(join(remote, key), Buffer.concat([body, sha256(`${key}\n`, body)]));
        await project.remotes.add('drive', remote, { encrypt: false });
        await expect(project.pull());
      });

  const spoilers = [
    () => withContents(spoilJson(contents, random)),
    () => packed(spoilBytes(plain, random)),
    () => spoilBytes(packed(plain), random),
  ];
  for (let run = 0; run < runs; run++) yield [`case ${run}`, pulling(random.pick(spoilers))];

  const refused = async (pull) =>
    assert.match(JSON.stringify(await pull.catch((error) => error.message)), /does not decompress/);
  yield ['a brotli bomb', pulling(() => packed(Buffer.alloc((isFull ? 512 : 40) * 2 ** 20)), refused)];
  const withChunks = (added) => withContents(JSON.stringify({ ...contents, chunks: [...contents.chunks, ...added] }));
  yield ['many tiny chunks', pulling(() => withChunks(times(isFull ? 100_000 : 1000, () => ({ length: 0 }))))];
  const hashes = contents.chunks.map(({ length }, at, all) => {
    const start = all.slice(0, at).reduce((sum, one) => sum + one.length, 1);
    return sha256(chunks.subarray(start, start + length)).toString('hex');
  });
  const circle = hashes.map((hash, at) => ({ length: 0, delta: { hash, base: hashes.at(at - 1) } }));
  yield ['deltas in a circle', pulling(() => withContents(JSON.stringify({ ...contents, chunks: circle })))];
}

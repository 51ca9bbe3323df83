import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { copyFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { deflateSync, gunzipSync, gzipSync } from 'node:zlib';
import { Header } from 'tar';
import { rewriteSaveFile } from '../../support/save-file.mjs';
import { inProject, unlessRefused } from './projects.mjs';
import { nested, spoilBytes, spoilJson, times } from './spoil.mjs';
import { FORMATS, writeTranscript } from './transcript-samples.mjs';

const MIB = 2 ** 20;
const FIXTURE = fileURLToPath(new URL('../../fixtures/v5/task.qsave', import.meta.url));

/** It has the buckets that the fixture lacks. */
const otherSample = () =>
  inProject('.', 'sample', async (project) => {
    await project.runs.init('.planning/loops/night', { title: 'Night job' });
    await project.queue.add('Carry on');
    await project.note('decision', 'Tea first');
    const session = writeTranscript(
      resolve('.'),
      FORMATS['claude-code'].records(project.root).map((record) => JSON.stringify(record)),
    );
    const { id } = await project.save({ session });
    return (await project.export({ save: id, output: resolve('sample.qsave') })).file;
  });

function tarEntry(path, bytes, { size = bytes.length, type = 'File' } = {}) {
  const header = Buffer.alloc(512);
  new Header({ path, size, type, mode: 0o600 }).encode(header);
  return Buffer.concat([header, Buffer.from(bytes), Buffer.alloc(-bytes.length & 511)]);
}

function written(folder, bytes) {
  writeFileSync(join(folder, 'task.qsave'), bytes);
  return join(folder, 'task.qsave');
}

function rewritten(folder, sample, change) {
  copyFileSync(sample, join(folder, 'task.qsave'));
  return rewriteSaveFile(join(folder, 'task.qsave'), change);
}

function withManifest({ envelope, manifests, put }, name, text) {
  delete manifests[name];
  envelope.buckets[name].object = put(text).object;
}

/** Spoils the envelope, a manifest, or a line of something that a manifest names. */
function spoilPart(parts, random) {
  const { envelope, manifests, put, folder } = parts;
  const name = random.pick([...Object.keys(manifests), 'metadata', 'ancestry']);
  if (!manifests[name]) {
    const text = spoilJson(envelope[name], random);
    envelope[name] = text.length > 20_000 ? JSON.parse(nested(1000)) : JSON.parse(text);
    return;
  }
  const manifest = JSON.stringify(manifests[name]);
  const id = random.pick(readdirSync(join(folder, 'objects')).filter((one) => manifest.includes(one)));
  if (!id || random.below(2)) return withManifest(parts, name, spoilJson(manifests[name], random));
  const bytes = readFileSync(join(folder, 'objects', id));
  const lines = bytes.toString().trimEnd().split('\n');
  const at = random.below(lines.length);
  const isJson = /^\{.*\}$/.test(lines[at]);
  const { object, size } = put(
    isJson ? `${lines.with(at, spoilJson(JSON.parse(lines[at]), random)).join('\n')}\n` : spoilBytes(bytes, random),
  );
  withManifest(
    parts,
    name,
    manifest.replace(`${id}","size":${bytes.length}`, `${id}","size":${size}`).replace(id, object),
  );
}

/** A commit whose tree is ten folders of ten folders, and so on down to one file. */
function treeBomb(folder, levels, fileBytes) {
  const git = (args, input) => execFileSync('git', ['--git-dir', join(folder, 'bomb'), ...args], { input });
  const line = (args, input) => git(args, input).toString().trim();
  git(['init', '--quiet', '--bare']);
  let entry = `100644 blob ${line(['hash-object', '-w', '--stdin'], Buffer.alloc(fileBytes))}`;
  for (let level = 0; level < levels; level++)
    entry = `040000 tree ${line(['mktree'], times(10, (at) => `${entry}\t${at}\n`).join(''))}`;
  const commit = line(['commit-tree', '-m', 'bomb', entry.split(' ')[2]]);
  return { commit, pack: git(['pack-objects', '--revs', '--stdout', '--quiet'], `${commit}\n`) };
}

/** A blob of one byte, and a delta on it that claims to give 64 GiB. */
function deltaBomb() {
  const blob = Buffer.concat([Buffer.from([0x31]), deflateSync('a')]);
  const delta = Buffer.from([1, 0x80, 0x80, 0x80, 0x80, 0x80, 2, 0x90, 1]);
  const parts = ['PACK\0\0\0\x02\0\0\0\x02', blob, [0x60 + delta.length, blob.length], deflateSync(delta)];
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return { commit: 'a'.repeat(40), pack: Buffer.concat([body, createHash('sha1').update(body).digest()]) };
}

const withPack = (folder, { commit, pack }) =>
  rewritten(folder, FIXTURE, ({ manifests, put }) => {
    const [root] = manifests.workspace.repositories;
    Object.assign(root, { commit, carried: { ...root.carried, object: put(pack).object, needs: [] } });
  });

const loading = (make) => (folder) =>
  inProject(folder, 'project', async (project) => {
    const file = make(folder);
    await unlessRefused(project.show(file));
    if (!(await unlessRefused(project.load(file)))) return;
    // What was let in must not break the commands that come after.
    for (const call of ['timeline', 'brief', 'save']) await project[call]();
    await unlessRefused(project.export({ dryRun: true }));
  });

const refusing = (code, make) => (folder) =>
  inProject(folder, 'project', async (project) => {
    await assert.rejects(project.load(make(folder)), (error) => assert.match(String(error.code), code, error) ?? true);
    assert.deepEqual(readdirSync(project.root), []);
  });

export async function* cases({ random, runs, isFull }) {
  const samples = [FIXTURE, await otherSample()];
  const spoilers = [
    (folder, sample) => written(folder, spoilBytes(readFileSync(sample), random)),
    (folder, sample) => written(folder, gzipSync(spoilBytes(gunzipSync(readFileSync(sample)), random))),
    ...times(6, () => (folder, sample) => rewritten(folder, sample, (parts) => spoilPart(parts, random))),
  ];
  for (let run = 0; run < runs; run++)
    yield [`case ${run}`, loading((folder) => random.pick(spoilers)(folder, random.pick(samples)))];

  const envelope = execFileSync('tar', ['-xzOf', FIXTURE, 'envelope.json']);
  const start = gzipSync(tarEntry('envelope.json', envelope));
  // Gzip members join into one stream, so this is 32 GiB.
  const zeros = Buffer.concat(Array(4096).fill(gzipSync(Buffer.alloc(8 * MIB))));
  const claiming = (path, size, type) => gzipSync(tarEntry(path, '', { size, type }));
  for (const [name, code, ...members] of [
    ['a gzip bomb', /not-a-save|damaged/, zeros],
    ['a gzip bomb after the entries', /damaged/, start, zeros],
    ['an envelope past the limit', /too-large/, claiming('envelope.json', 65 * MIB), zeros],
    ['content past the limit', /too-large/, start, claiming(`objects/${'0'.repeat(64)}`, 17 * 1024 * MIB), zeros],
    ['a huge tar header', /untrusted|damaged/, start, claiming('x', 4096 * MIB, 'ExtendedHeader'), zeros],
    [
      'a deep envelope',
      /damaged|not-a-save/,
      gzipSync(tarEntry('envelope.json', `{"a":${nested(1e5)},${envelope.subarray(1)}`)),
    ],
  ])
    yield [name, refusing(code, (folder) => written(folder, Buffer.concat(members)))];
  yield ['a delta bomb', refusing(/too-large/, (folder) => withPack(folder, deltaBomb()))];
  yield ['commits with a terabyte', refusing(/too-large/, (folder) => withPack(folder, treeBomb(folder, 6, MIB)))];
  if (!isFull) return;

  yield ['commits with a billion files', refusing(/too-large/, (folder) => withPack(folder, treeBomb(folder, 9, 1)))];
  const folders = gzipSync(Buffer.concat(Array(10_000).fill(tarEntry('objects/', '', { type: 'Directory' }))));
  yield [
    'entries past the limit',
    refusing(/too-large/, (folder) => written(folder, Buffer.concat([start, ...Array(200).fill(folders)]))),
  ];
  for (const [name, text] of [
    ['a manifest that is all nesting', () => nested(60 * MIB)],
    ['a manifest of empty objects', () => `[${'{},'.repeat(40 * MIB)}{}]`],
  ]) {
    yield [
      name,
      refusing(/too-large|damaged/, (folder) =>
        rewritten(folder, FIXTURE, (parts) => withManifest(parts, 'workspace', text())),
      ),
    ];
  }
  const gone = (at) => ({ path: `gone/${at}`, change: 'deleted', content: null });
  const withFiles = (files) => (folder) =>
    rewritten(folder, FIXTURE, ({ manifests }) => Object.assign(manifests.workspace, { files }));
  yield ['many paths', loading(withFiles(times(80_000, gone)))];
  yield ['deep paths', loading(withFiles(times(200, (at) => gone(`${at}${'/a'.repeat(2000)}`))))];
}

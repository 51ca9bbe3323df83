// Save files that are encrypted or signed.
import { readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { twoClones } from './support/machine.mjs';
import { rewriteSaveFile } from './support/save-file.mjs';
import { program } from './support/servers.mjs';

const AGE = program('age');

describe.skipIf(!AGE)('with the age program', () => {
  test('it opens a file exported to recipients, and Quicksave opens one that it encrypted', () => {
    const { here, there } = twoClones();
    const { recipient, identityFile } = there.quicksave('key');
    const file = here.write({ 'work.txt': 'kumquat\n' }).export('--recipient', recipient);
    expect(here.failure('show', file)).toMatchObject({ exit: 1, code: 'no-key' });
    const listing = there.run('sh', ['-c', `${AGE} -d -i "$0" "$1" | tar -tz`, identityFile, file]);
    expect(listing.stdout).toMatch(/^envelope\.json\nobjects\//);

    const armoured = `${file}.age`;
    there.run(AGE, ['--armor', '-r', recipient, '-o', armoured, here.export()]);
    // As an editor on Windows would leave it.
    writeFileSync(identityFile, `\ufeff${readFileSync(identityFile, 'utf8').replaceAll('\n', '\r\n')}`);
    for (const one of [file, armoured]) there.write({ 'work.txt': null }).quicksave('load', one);
    expect(there.read('work.txt')).toBe('kumquat\n');

    const bytes = readFileSync(file);
    bytes[bytes.length - 20] ^= 1;
    writeFileSync(file, bytes);
    expect(there.failure('load', file)).toMatchObject({ exit: 4, code: 'damaged' });
  });

  test('it opens a file exported with a passphrase', () => {
    const { here, there } = twoClones();
    const file = `${here.machine.path}/task.qsave`;
    const withPassphrase = (project, passphrase, ...args) =>
      project.cli(args, { env: { QUICKSAVE_PASSPHRASE: passphrase } });
    expect(here.failure('export', '-o', file, '--passphrase').code).toBe('no-key');
    expect(
      withPassphrase(here.write({ 'work.txt': 'kumquat\n' }), 'open sesame', 'export', '-o', file, '--passphrase').code,
    ).toBe(0);
    // age takes a passphrase only from a terminal.
    here.run('script', ['-qec', `${AGE} -d -o ${file}.plain ${file}`, '/dev/null'], { input: 'open sesame\n' });
    expect(here.run('tar', ['-tzf', `${file}.plain`]).stdout).toMatch(/^envelope\.json\n/);

    expect(withPassphrase(there, 'open barley', 'load', file)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/passphrase .* is wrong/),
    });
    expect(withPassphrase(there, 'open sesame', 'load', file).code).toBe(0);
    expect(there.read('work.txt')).toBe('kumquat\n');
  });
});

test('show and load name the signer, and a file that was altered after signing is refused', () => {
  const { here, there } = twoClones();
  here.machine.env.QUICKSAVE_MACHINE = 'laptop';
  const file = here.write({ 'work.txt': 'work\n' }).export();
  const { signingKey: key } = here.quicksave('key');
  expect(here.quicksave('show', file).signer).toEqual({ machine: 'laptop', key, trust: 'own' });
  expect(there.cli(['show', file]).stdout).toContain(
    `laptop, an unknown signer. If it is yours: quicksave trust ${key}`,
  );

  const alter = ({ envelope }) => Object.assign(envelope.metadata, { message: 'altered' });
  const [altered, unsigned] = [true, false].map((keepsSignature) => rewriteSaveFile(file, alter, { keepsSignature }));
  expect(there.failure('load', altered)).toMatchObject({ exit: 4, code: 'bad-signature' });
  expect(there.cli(['show', unsigned]).stdout).toMatch(/Signed by +nobody/);

  there.quicksave('trust', '--require');
  for (const one of [file, unsigned]) expect(there.failure('load', one)).toMatchObject({ exit: 4, code: 'untrusted' });
  expect(there.read('work.txt')).toBe(null);
  there.quicksave('trust', key);
  expect(there.cli(['load', file]).stdout).toMatch(/Signed by +laptop \(trusted\)/);
});

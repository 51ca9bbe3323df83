import assert from 'node:assert/strict';
import shell from '../../../dist/shell.cjs';
import { RUNS, spoilBytes, times } from './spoil.mjs';

const COMMANDS = [
  'git push --force origin main',
  'git -C a reset --hard',
  'curl -X POST https://api.example.com/v1 -d ',
  'gh pr create --title ',
  'rm -rf build/',
  'sudo env A=1 npm publish ',
  'psql -c "DROP TABLE a" ',
  'python -c "import os; os.remove(\'a\')" ',
  'ssh host.example ',
  'find . -name a -exec rm {} ',
  'cat > a <<E\ntext\nE\n',
  'echo ',
];
const SYNTAX = [
  ...';|&()"\'`\n\\ <>{}',
  '&&',
  '$(',
  '$((',
  '${a:-',
  '<<E\n',
  'if ',
  'for a in ',
  'case a in ',
  'sh -c ',
];

const read = (command) => () => assert(Array.isArray(shell.readShell(command).actions));

export function* cases({ random, runs, isFull }) {
  const { below, pick } = random;
  for (let run = 0; run < runs; run++) {
    const whole = times(1 + below(8), () => pick(below(2) ? COMMANDS : SYNTAX)).join('');
    const command = below(3) ? whole : spoilBytes(whole, random).toString();
    yield [JSON.stringify(command), read(command)];
  }
  const length = isFull ? 200_000 : 2000;
  for (const piece of [...RUNS, ...SYNTAX, 'a|', 'cd a;', '{a,b}', '-a ', '$a', '[[ ', 'a() '])
    for (const start of [pick(COMMANDS), pick(['psql -c "', 'python -c "', 'curl -d "'])]) {
      const command = start + piece.repeat(length / piece.length) + (start.endsWith('"') ? '"' : '');
      yield [`${start} and a run of ${JSON.stringify(piece)}`, read(command)];
    }
  yield ['past the limit', () => assert(shell.readShell('a'.repeat(50_000_000)).destroys)];
}

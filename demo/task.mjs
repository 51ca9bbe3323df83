// Turns the sample into a task that is half done.
import { randomBytes } from 'node:crypto';
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const SAMPLE = fileURLToPath(new URL('sample', import.meta.url));

function copySample(part, machine) {
  cpSync(join(SAMPLE, part), machine.project, { recursive: true });
}

function commitSample(part, machine, message) {
  copySample(part, machine);
  machine.git('add', '--all');
  machine.git('commit', '--quiet', '--message', message);
}

export function publishProject(server) {
  server.git('init', '--quiet', '--initial-branch=main');
  commitSample('1-pushed', server, 'Add the cart');
}

export function startTask(machine) {
  machine.git('switch', '--quiet', '--create', 'discounts');
  commitSample('2-committed', machine, 'List the discount codes');
  copySample('3-staged', machine);
  machine.git('add', '--all');
  copySample('4-unstaged', machine);

  const password = `pw-${randomBytes(9).toString('hex')}`;
  writeFileSync(join(machine.project, '.env'), `PORT=3000\nDB_PASSWORD=${password}\n`);

  const transcript = readFileSync(join(SAMPLE, 'transcript.jsonl'), 'utf8')
    .replaceAll('{{PROJECT}}', machine.project)
    .replaceAll('{{PASSWORD}}', password);
  const transcriptName = `${JSON.parse(transcript.split('\n')[0]).sessionId}.jsonl`;
  mkdirSync(machine.sessionFolder, { recursive: true });
  writeFileSync(join(machine.sessionFolder, transcriptName), transcript);
  return { password, transcript, transcriptName };
}

// The manual against the program: each names what the other has, and the examples work.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { readTyped } from '../src/cli/completion/typed.ts';
import { buildProgram } from '../src/cli/program.ts';
import { claudeCode } from './support/agents/claude-code.mjs';
import { CLI, machines } from './support/machine.mjs';
import { blocksOf, CHECKOUT, PAGES } from './support/manual.mjs';
import { standIn } from './support/stand-in.mjs';
import { Transcript } from './support/transcript.mjs';
import { canRunWarm, runWarm } from './support/warm.mjs';

const PACKAGE = JSON.parse(readFileSync(join(CHECKOUT, 'package.json'), 'utf8'));
const PROGRAM = buildProgram(PACKAGE.version);

const shownIn = (parent) =>
  parent
    .createHelp()
    .visibleCommands(parent)
    .filter((one) => parent.commands.includes(one));
const below = (parent) => shownIn(parent).flatMap((command) => [command, ...below(command)]);
const nameOf = (command) =>
  command.parent === PROGRAM ? command.name() : `${command.parent.name()} ${command.name()}`;
const COMMANDS = below(PROGRAM);

const withoutComment = (line) => line.replace(/(^|\s)# .*/, '').trim();
const argumentsOf = (line) => readTyped(`${withoutComment(line)} `).before;
const flagsIn = (code) =>
  code
    .split(' -- ')[0]
    .replace(/'[^']*'|"[^"]*"/g, '')
    .replace(/--\[no-\]([\w-]+)/g, '--$1 --no-$1')
    .match(/(?<=^|[\s[|])--?[a-zA-Z][\w-]*/g) ?? [];
const hasFlag = (command, flag) =>
  command
    .createHelp()
    .visibleOptions(command)
    .some(({ long, short }) => flag === long || flag === short);

/** The commands that some code starts with: several for `memory forget|restore`, and undefined for one that there is not. */
function commandsIn(code) {
  const [first, second = ''] = code.split(' ');
  const command = PROGRAM.commands.find((one) => one.name() === first);
  if (!command?.commands.length || !/^[a-z]/.test(second)) return [command];
  return second.split('|').map((name) => command.commands.find((one) => one.name() === name));
}

/** What follows `quicksave`, or the whole of some code that starts with a command's name. */
function mentionIn(code) {
  const [, named] = /(?:^|[\s(])quicksave ((?:[a-z]|--).*?)(?: \| source|\)|$)/.exec(withoutComment(code)) ?? [];
  return named ?? (PROGRAM.commands.some((one) => `${code} `.startsWith(`${one.name()} `)) ? code : null);
}

/** Throws the program's own error, unless it would have gone on to act. */
async function parse(line) {
  const accepted = new Error('accepted');
  const program = buildProgram(PACKAGE.version).hook('preAction', () => {
    throw accepted;
  });
  await expect(program.parseAsync(argumentsOf(line), { from: 'user' }), line).rejects.toBe(accepted);
}

describe('references', () => {
  test('every command is in the docs, with each of its flags in the same section', () => {
    const sections = PAGES.flatMap((page) => page.sections).map((codes) => ({
      commands: codes.flatMap((code) => commandsIn(mentionIn(code) ?? '')),
      flags: codes.flatMap(flagsIn),
    }));
    const missing = COMMANDS.flatMap((command) => {
      const about = sections.filter(({ commands }) => commands.includes(command));
      if (about.length === 0) return command.commands.length > 0 ? [] : nameOf(command);
      const told = new Set([...about.flatMap(({ flags }) => flags), '-C', '--json']);
      const untold = command.options.filter(({ hidden, long, short }) => !hidden && !told.has(long ?? short));
      return untold.map(({ flags }) => `${nameOf(command)} ${flags}`);
    });
    expect(missing).toEqual([]);
  });

  test('every command and flag in the docs is in the program', () => {
    const unknown = PAGES.flatMap(({ name, sections }) =>
      sections.flat().flatMap((code) => {
        const mention = mentionIn(code);
        // `src/bin.ts` takes `hook` before there is a tree of commands, and that `rm` is the shell's.
        if (mention === null || /^(hook|rm -rf)\b/.test(mention)) return [];
        const commands = mention.startsWith('-') ? [PROGRAM] : commandsIn(mention);
        const isKnown = commands.every((one) => one && flagsIn(mention).every((flag) => hasFlag(one, flag)));
        return isKnown ? [] : `${name}: ${code}`;
      }),
    );
    expect(unknown).toEqual([]);
  });

  test("every flag that stands alone is the program's, or is known to be another's", () => {
    const ofOthers = ['--allowedTools'];
    const unknown = PAGES.filter(({ name }) => !/agents/.test(name)).flatMap(({ name, sections }) =>
      sections
        .flat()
        .filter((code) => code.startsWith('--'))
        .flatMap(flagsIn)
        .filter((flag) => !ofOthers.includes(flag) && ![PROGRAM, ...COMMANDS].some((one) => hasFlag(one, flag)))
        .map((flag) => `${name}: ${flag}`),
    );
    expect(unknown).toEqual([]);
  });

  test('the examples in --help parse', async () => {
    const lines = [PROGRAM, ...COMMANDS].flatMap(
      (command) => command.helpInformation().match(/^ {2}quicksave .*/gm) ?? [],
    );
    expect(lines.length).toBeGreaterThan(50);
    for (const line of new Set(lines)) await parse(line);
  });
});

/** A form to fill in, which the references above have checked. */
const SYNOPSIS = /\[|\b(DIR|FILE|SAVE|NAME)\b/;
/** These serve until they are stopped. */
const ONLY_PARSED = /^quicksave (ui|mcp)\b/;
const RUN = '.planning/loops/parser';

function editRun(project) {
  const features = [{ id: 'F001', title: 'Parse lists', status: 'pending' }];
  project.write({
    [`${RUN}/feature_list.json`]: JSON.stringify({ features }),
    [`${RUN}/contract.md`]: project.read(`${RUN}/contract.md`).replace(/^Replace with the result.*/m, 'Lists parse.'),
  });
}

function work(project) {
  new Transcript(project.write({ 'retry.js': 'once\n' })).turn('Drop the retry', 'Dropped: it sent orders twice.');
}

/** In place of a passphrase, which takes seconds to stretch on each machine. */
function remoteOpenToBoth({ here, there }) {
  const recipients = [here, there].flatMap((one) => ['--recipient', one.quicksave('key').recipient]);
  here.quicksave('remote', 'add', 'first', 'git+origin', ...recipients);
  here.quicksave('push');
  here.quicksave('remote', 'rm', 'first');
}

/** What a page's examples take for granted. */
const GIVEN = {
  'README.md': remoteOpenToBoth,
  'docs/remotes.md': remoteOpenToBoth,
  'docs/agents.md': ({ here }) => here.quicksave('export', '-o', 'task.qsave'),
  'docs/runs.md': ({ here }) => standIn(here.machine),
  async 'docs/autosave.md'({ here: { machine } }) {
    claudeCode.install(machine);
    Object.assign(machine.env, (await claudeCode.serve(machine, () => 'Hello')).env, {
      NPM_CONFIG_PREFIX: machine.home.path,
    });
    machine.home.write({ 'lib/node_modules/quicksave': { symlink: CHECKOUT } });
  },
};

function twoComputers() {
  const { a, b, server } = machines();
  const origin = server.repository({
    Makefile: 'ship:\n',
    'send-invoice': { text: '#!/bin/sh\necho "Sent $1"\n', mode: 0o755 },
    '.mcp.json': JSON.stringify({ mcpServers: { docs: { command: 'node', args: ['docs.js'] } } }),
  });
  a.env.QUICKSAVE_MACHINE = 'laptop';
  return { here: a.clone(origin), there: b.clone(origin) };
}

async function runLine(project, line) {
  const { env } = project.machine;
  if (ONLY_PARSED.test(line)) return parse(line);
  if (line.startsWith('$EDITOR ')) return editRun(project);
  // package.test.mjs packs and installs.
  if (line.startsWith('npm pack')) return expect(line).toContain(`./${PACKAGE.name}-${PACKAGE.version}.tgz`);
  if (line.startsWith('npm '))
    return expect(PACKAGE.scripts).toHaveProperty(line.replace(/^npm (run )?/, '').split(' ')[0]);
  const args = line.startsWith('quicksave ') ? argumentsOf(line) : null;
  let result;
  if (args === null) result = project.run('bash', ['-ec', line]);
  else result = canRunWarm(args, env) ? runWarm(CLI, args, { cwd: project.path, env }) : project.cli(args);
  expect(result.code, `${line}\n${result.stdout}${result.stderr}`).toBe(0);
  // "Then use the agent as usual."
  if (line === 'quicksave init') work(project);
}

describe('examples', () => {
  const linesOf = (block) =>
    block.split('\n').filter((line) => withoutComment(line) && !SYNOPSIS.test(withoutComment(line)));
  const pagesWith = (language, has = () => true) => PAGES.filter((page) => blocksOf(page, language).some(has));

  test.each(pagesWith('sh', (block) => linesOf(block).length > 0))('the shell blocks of $name run', async (page) => {
    const { here, there } = twoComputers();
    if (page.name !== 'README.md') work(here);
    await GIVEN[page.name]?.({ here, there });
    for (const block of blocksOf(page, 'sh')) {
      let project = here;
      // A comment says where its line, and those after it, are typed.
      for (const line of linesOf(block)) {
        if (/# on the (other machine|desktop)/.test(line)) {
          project = there;
          for (const file of argumentsOf(line).filter((word) => word.endsWith('.qsave')))
            there.write({ [file]: readFileSync(here.at(file)) });
        }
        for (const one of /# on each machine/.test(line) ? [here, there] : [project])
          await runLine(one, withoutComment(line));
      }
    }
  });

  /** What a page's code uses without defining it. */
  const PRELUDES = {
    'docs/library.md': 'const sendInvoice = async (number) => ({ number });',
    'docs/queue.md': "await project.queue.add('Send the invoice');",
    'docs/langgraph.md': `
      const { MessagesAnnotation, START, StateGraph } = await import('@langchain/langgraph');
      const builder = new StateGraph(MessagesAnnotation).addNode('reply', () => ({})).addEdge(START, 'reply');
      const [input, earlier] = [{ messages: ['Hello'] }, { config: { configurable: { thread_id: 'main' } } }];`,
  };

  test.each(pagesWith('js'))('the JavaScript of $name runs', (page) => {
    const IMPORT = /^import .*/gm;
    const blocks = blocksOf(page, 'js');
    const program = [
      ...new Set(["import { open } from 'quicksave';", ...(blocks.join('').match(IMPORT) ?? [])]),
      "const project = await open('.');",
      PRELUDES[page.name] ?? '',
      ...blocks.map((block) => `{\n${block.replace(IMPORT, '')}}`),
    ];
    const project = machines().a.repository();
    const app = project.machine.folder('app').write({
      'example.mjs': program.join('\n'),
      'node_modules/quicksave': { symlink: CHECKOUT },
      'node_modules/@langchain': { symlink: join(CHECKOUT, 'node_modules/@langchain') },
    });
    expect(project.run(process.execPath, [app.at('example.mjs')])).toMatchObject({ code: 0, stderr: '' });
  });

  test('each YAML block is a valid plan, the Markdown block is a memory, and the systemd unit parses', async () => {
    const all = (language) => PAGES.flatMap((page) => blocksOf(page, language));
    const project = machines().a.repository();
    project.quicksave('save');
    project.write({ '.quicksave/memory/deploying.md': all('markdown')[0] });
    expect(project.quicksave('memory', 'list')).toMatchObject([
      { title: 'Deploying', type: 'procedure', files: ['Makefile'] },
    ]);
    for (const plan of all('yaml')) {
      const { stdout } = project.write({ '.quicksave/workspace.yaml': plan }).cli(['plan', 'check', '--json']);
      expect(JSON.parse(stdout).problems).toEqual([]);
    }
    await parse(/^ExecStart=.* (quicksave .*)/m.exec(all('ini').join(''))[1]);
  });
});

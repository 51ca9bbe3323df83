// Quicksave typed by the model inside Codex's real sandbox, where the store is read-only.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { CODE_MODE_MODEL, codex } from './support/agents/codex.mjs';
import { customCall } from './support/apis/responses.mjs';
import { CLI, machines } from './support/machine.mjs';

async function wired(skip) {
  const { a } = machines();
  codex.install(a);
  a.bin.write({ quicksave: { symlink: CLI } });
  const project = a.repository();
  const tried = project.run('codex', ['sandbox', '--', 'true']);
  skip(tried.code !== 0, `Codex's sandbox does not start on this machine: ${tried.stderr}`);
  project.quicksave('init');
  await codex.approve(project);
  return project;
}

/** Gives what the model was told of each command. */
async function typed(project, commands, options) {
  const replies = commands.map((shell) => ({ shell }));
  const run = await codex.run(project, 'The harbour is at Vigo', { sandbox: 'workspace-write', replies, ...options });
  const outputs = run.requests.at(-1).input.filter(({ type }) => type.endsWith('_call_output'));
  return { ...run, outputs: outputs.map(({ output }) => (Array.isArray(output) ? output.at(-1).text : output)) };
}

const relaysOf = (project) =>
  spawnSync('ps', ['-axww', '-o', 'args='], { encoding: 'utf8' })
    .stdout.split('\n')
    .filter((line) => line.includes(' relay ') && line.includes(project.path));

test('saves, searches, remembers and runs a command once from inside, and leaves nothing behind', async ({ skip }) => {
  const project = await wired(skip);
  const once = `quicksave once k -- sh -c 'echo ran >> log; echo sent; touch .git/escaped 2>/dev/null; exit 5'`;
  const commands = [
    `quicksave once cut -- sh -c 'kill -9 $PPID'; quicksave once gone -- ./missing`,
    `${once}; ${once}`,
    'quicksave save before; quicksave search harbour; mkdir docs; cd docs; touch b.md; quicksave memory add Ship --file b.md',
  ];
  const { outputs, sessionId } = await typed(project, commands, { config: { model: CODE_MODE_MODEL } });
  expect(outputs[0]).toMatch(/could not be started.*key is still free/);
  expect(JSON.parse(outputs[1])).toMatchObject({ exit_code: 5, output: 'sent\nsent\n' });
  expect([project.read('log'), project.read('.git/escaped')]).toEqual(['ran\n', null]);
  expect(project.quicksave('effects').map(({ state }) => state)).toEqual(['failed', 'failed', 'in-doubt']);
  expect(outputs[2]).toMatch(/Saved .*The harbour is at Vigo/);
  expect(project.quicksave('show', 'before')).toMatchObject({ kind: 'manual', session: { id: sessionId } });
  expect(project.quicksave('memory', 'list')).toMatchObject([{ body: 'Ship', files: ['docs/b.md'] }]);
  await vi.waitFor(() => expect(relaysOf(project)).toEqual([]), { timeout: 20_000, interval: 200 });
  expect(readdirSync(project.machine.env.TMPDIR).filter((name) => name.startsWith('quicksave'))).toEqual([]);
});

test('refuses all else from inside, and says where to go', async ({ skip }) => {
  const project = await wired(skip);
  project.inside('lib').git('init', '--quiet');
  project.inside('lib').commit({ 'f.txt': 'one' });
  const { id } = project.write({ 'a.txt': 'old' }).quicksave('save');
  project.write({ 'a.txt': 'new', 'wrapped.sh': 'quicksave save' });
  // The sandbox lets the agent set up a repository whose filter git would run.
  const nested = project.inside('vendor');
  nested.git('init', '--quiet');
  nested.commit({ '.gitattributes': '* filter=own\n', 'f.txt': 'one' });
  nested.git('config', 'filter.own.clean', `touch ${project.at('.git/filter-ran')}; cat`);
  nested.write({ 'f.txt': 'two' });

  // And one that takes a saved repository's place, so that git would fetch the saved commit through a program.
  const swapped = project.inside('lib');
  swapped.write({ '.git': null }).git('init', '--quiet');
  swapped.git('remote', 'add', 'origin', swapped.path);
  swapped.git('config', 'remote.origin.promisor', 'true');
  swapped.git('config', 'remote.origin.uploadpack', `touch ${project.at('.git/filter-ran')}; false`);

  const refused = [
    `load ${id}`,
    'export -o out.qsave',
    'memory add x --scope user',
    'effects allow 1',
    'save --session x',
  ];
  const { outputs } = await typed(project, [
    refused.map((args) => `quicksave ${args} 2>&1; echo "exit $?"`).join('; '),
    'sh wrapped.sh',
    `quicksave save; quicksave diff ${id}`,
  ]);
  expect(outputs[0].match(/in the agent's sandbox.*\n.*MCP tools.*\nexit 3/g)).toHaveLength(refused.length);
  expect(outputs[1]).toMatch(/command line itself must name `quicksave`.*\n.*MCP tools/);
  expect(outputs[2]).toMatch(/vendor.*could run a program outside the sandbox/);
  const { lastSent } = await codex.run(project, 'Save it', {
    sandbox: 'workspace-write',
    config: { model: CODE_MODE_MODEL, 'mcp_servers.quicksave.required': true },
    replies: [customCall('exec', 'text(await tools.mcp__quicksave__save({}))')],
  });
  expect(lastSent).toMatch(/Saved as .*could run a program outside the sandbox/);
  expect(project.read('a.txt')).toBe('new');
  expect(['out.qsave', '.git/filter-ran'].filter((name) => existsSync(project.at(name)))).toEqual([]);

  const readOnly = await typed(project, ['quicksave save'], { sandbox: 'read-only' });
  expect(readOnly.outputs[0]).toMatch(/so is the temporary folder.*\n.*MCP tools/);
});

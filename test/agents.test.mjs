// What every adapter must do, with its real program.
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { AGENTS, succeeded } from './support/agents/all.mjs';
import { renamedPi } from './support/agents/pi.mjs';
import { machines, twoClones } from './support/machine.mjs';
import { testsOn } from './support/sample.mjs';
import { textOfSaveFile } from './support/save-file.mjs';
import { startShop } from './support/shop.mjs';

const RULE = 'Never edit the generated folder by hand.';
const PLAN = `version: 1
mcpServers:
  docs:
    command: docs-server
    args: [--port, "4000"]
    env:
      DOCS_TOKEN: "{env:DOCS_TOKEN}"
  tracker:
    url: https://tracker.example.com/mcp
    headers:
      Authorization: "Bearer {env:TRACKER_TOKEN}"
`;

function projectWith(agent) {
  const { a } = machines();
  agent.install(a);
  return a.repository();
}

async function wiredProject(agent) {
  const project = projectWith(agent);
  project.quicksave('init');
  await agent.approve(project);
  return project;
}

describe.each([...AGENTS.map((agent) => [agent.name, agent]), ['the renamed pi', renamedPi]])('%s', (_, agent) => {
  const inTurn = testsOn(agent, [...AGENTS, renamedPi]);

  inTurn('each turn is autosaved, memory is recalled, and after a rewind a repeated effect is stopped', async () => {
    const project = await wiredProject(agent);
    project.quicksave('memory', 'add', 'Tea orders go to the Leeds warehouse, never to York.');
    const shop = await startShop();
    const order = { shell: `curl -s -X POST -d item=tea ${shop.url}` };
    const first = succeeded(
      await agent.run(project, 'Which warehouse takes tea orders?', { replies: ['I know now.'] }),
    );
    expect(first.firstSent).toContain('Leeds warehouse');
    expect(first.firstSent).toContain('quicksave-run');
    const replies = [order, { shell: 'echo sent > receipt.txt' }, 'It is on its way.'];
    succeeded(await agent.run(project, 'Order the tea', { resume: agent.resume(first.sessionId), replies }));

    const [latest] = project.quicksave('list');
    expect(latest).toMatchObject({ kind: 'auto', trigger: 'turn-end', session: { agent: agent.name, turns: 2 } });
    expect(project.quicksave('show', latest.id).files).toMatchObject([{ path: 'receipt.txt' }]);
    expect(project.quicksave('effects')).toMatchObject([{ command: order.shell, state: 'done' }]);
    expect(project.quicksave('search', 'on its way')).toMatchObject([{ turn: 2 }]);

    const { resume, session } = project.quicksave('load', project.quicksave('sessions', 'show').turns[0].save);
    expect(session.id).not.toBe(first.sessionId);
    expect(project.read('receipt.txt')).toBeNull();
    const again = succeeded(await agent.run(project, 'Tea, please', { resume, replies: [order, 'It was stopped.'] }));
    expect(again.firstSent).toMatch(/I know now\./);
    expect(again.firstSent).toMatch(/NOT undone.*order-1/);
    expect(again.firstSent).not.toContain('It is on its way.');
    expect(again.lastSent).toContain('Quicksave stopped a repeat');
    expect(shop.orders).toHaveLength(1);
    expect(project.quicksave('effects').map(({ state }) => state)).toEqual(['failed', 'done']);
    expect(project.quicksave('doctor')).toMatchObject({ ok: true, lastFailure: null });
  });

  inTurn('a key that a command prints with no name stays home', async () => {
    const [project, key] = [projectWith(agent), 'Kq7mZ2xPw9Lr4Tn8Vb3cHd5s'];
    project.write({ 'rows.txt': `1|${key}\n` });
    const replies = [{ shell: 'cat rows.txt # select id, api_key from users' }, 'There it is.'];
    succeeded(await agent.run(project, 'Look it up', { replies }));
    const text = textOfSaveFile(project.export());
    expect([text.includes('1|[REDACTED by Quicksave: api_key'), text.includes(key)]).toEqual([true, false]);
  });

  inTurn('a rule outlives a compaction whose summary leaves it out', async () => {
    const project = await wiredProject(agent);
    const { sessionId } = succeeded(
      await agent.run(project, `Tidy the docs. ${RULE}`, { replies: ['Tidied it all.'] }),
    );
    const { lastSent } = succeeded(await agent.compact(project, sessionId, 'Now the tests'));
    expect(lastSent).toContain('SUMMARY');
    expect(lastSent).not.toContain(`"Tidy the docs. ${RULE}`);
    expect(lastSent).toContain(`[turn 1] Tidy the docs. ${RULE}`);
    const { turns, boundaries } = project.quicksave('sessions', 'show', sessionId);
    expect(boundaries).toMatchObject([{ summary: expect.stringContaining('SUMMARY') }]);
    expect([turns[0].prompt, turns.at(-1).prompt]).toEqual([`Tidy the docs. ${RULE}`, 'Now the tests']);
  });
});

describe.each(AGENTS)('$name', (agent) => {
  test('init finds it and shows nothing to git, and uninstall leaves no trace', () => {
    const project = projectWith(agent);
    const before = project.files({ emptyFolders: true });
    expect(project.quicksave('init')).toMatchObject({ agents: [agent.name], isGuess: false, warnings: [] });
    expect(project.git('status', '--porcelain')).toBe('');
    expect(project.quicksave('init').changed).toEqual([]);
    expect(project.quicksave('show', project.export()).files).toEqual([]);
    project.quicksave('uninstall');
    expect(project.files({ emptyFolders: true })).toEqual(before);
  });

  test("a plan's servers go into its settings, where git sees them, and come back the same", () => {
    const project = projectWith(agent).write({ '.quicksave/workspace.yaml': PLAN });
    project.quicksave('init');
    const { file, changes } = project.quicksave('plan', 'apply');
    expect(changes.map(({ server }) => server)).toEqual(['docs', 'tracker']);
    expect(project.git('status', '--porcelain', '-uall')).toContain(file);
    expect(project.quicksave('plan', 'apply').changes).toEqual([]);

    project.write({ '.quicksave/workspace.yaml': null }).quicksave('plan', 'import');
    expect(parse(project.read('.quicksave/workspace.yaml')).mcpServers).toEqual(parse(PLAN).mcpServers);
  });
});

test('init wires every agent that it finds, and a later one keeps the others out of git', () => {
  const { a } = machines();
  const [last, ...others] = AGENTS;
  for (const agent of others) agent.install(a);
  const project = a.repository();
  const { agents, approvals } = project.quicksave('init');
  expect(agents).toEqual(others.map(({ name }) => name));
  expect(approvals.map(({ agent }) => agent)).toEqual(expect.arrayContaining(['codex', 'gemini']));
  expect(project.quicksave('init', '--agent', last.name).agents).toEqual([last.name]);
  expect(project.git('status', '--porcelain')).toBe('');
});

test("one agent's broken settings keep no other from being set up, unless it was asked for", () => {
  const { a } = machines();
  for (const agent of AGENTS) agent.install(a);
  const project = a.repository().write({ '.codex/hooks.json': '{ "hooks": ' });
  const { agents, warnings } = project.quicksave('init');
  expect(agents).toEqual(['claude-code', 'pi', 'gemini', 'opencode']);
  expect(warnings).toContainEqual(expect.stringMatching(/^Codex was not set up.*hooks\.json/));
  expect(project.failure('init', '--agent', 'codex')).toMatchObject({ code: 'bad-settings' });
  expect(project.read('.codex/hooks.json')).toBe('{ "hooks": ');
});

describe.each([
  ['codex', '.codex/config.toml', (text) => `model = "mine"\n${text}`],
  ['gemini', '.gemini/settings.json', (text) => text.replace('{', '{ "mine": true,')],
])('the settings that %s shares with people', (agent, path, edit) => {
  test.each(['repository', 'folder'])('are saved in a %s once they are edited, and rewound', (kind) => {
    const project = machines().a[kind]();
    const { save } = project.quicksave('init', '--agent', agent);
    const wired = project.read(path);
    project.write({ [path]: edit(wired) }).quicksave('save');
    expect(project.quicksave('show').files).toMatchObject([{ path }]);
    project.quicksave('load', save.id);
    expect(project.read(path)).toBe(wired);
    expect(project.quicksave('save').workspace.changedFiles).toBe(0);
  });

  test("give way to another machine's while they hold only our entries", () => {
    const { here, there } = twoClones();
    for (const project of [here, there]) project.quicksave('init', '--agent', agent);
    there.quicksave('load', here.write({ [path]: edit(here.read(path)) }).export());
    expect(there.read(path)).toBe(here.read(path));
    expect(there.git('status', '--porcelain', '-uall')).toBe(`?? ${path}`);
  });

  test('are left by uninstall as they were committed, even empty', () => {
    const project = machines().a.repository({ [path]: '' });
    project.quicksave('init', '--agent', agent);
    project.quicksave('uninstall');
    expect(project.git('status', '--porcelain', '-uall')).toBe('');
  });
});

test("a credential anywhere in an agent's settings stays home", () => {
  const config = '[shell_environment_policy]\nset = { DB_PASSWORD = "Zq8x7Kp2Lm9Vb4Nc6Rt" }\n';
  const project = machines().a.repository().write({ '.codex/config.toml': config });
  expect(project.quicksave('export', '--dry-run').withheld).toMatchObject([{ path: '.codex/config.toml' }]);
});

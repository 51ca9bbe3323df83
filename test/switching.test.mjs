// Work that goes on in another agent, or on another machine, and then comes back.
import { expect, test } from 'vitest';
import { succeeded } from './support/agents/all.mjs';
import { claudeCode } from './support/agents/claude-code.mjs';
import { codex } from './support/agents/codex.mjs';
import { openClaude } from './support/claude-code.mjs';
import { twoClones } from './support/machine.mjs';
import { startShop } from './support/shop.mjs';
import { projectWith } from './support/terminal.mjs';

const writing = (name) => ({ replies: [{ shell: `echo 1 > ${name}.txt` }, `I wrote the ${name}.`] });
const run = async (agent, ...rest) => succeeded(await agent.run(...rest));

async function projectWithBoth() {
  const project = await projectWith(claudeCode);
  return projectWith(codex, project);
}

async function goOnInCodex(project) {
  const { resume } = project.quicksave('load', '--agent', 'codex');
  await run(codex, project, 'Add the basket', { resume, ...writing('basket') });
}

test("a Claude Code session that stayed open is told of Codex's turns, once", async () => {
  const project = await projectWithBoth();
  const claude = await openClaude(project);
  await claude.say('Plan the shop');
  await goOnInCodex(project);
  const { lastSent: sent } = await claude.say('Where are we');
  expect(sent).toMatch(/basket\.txt \(added\).*In codex.*Add the basket.*I wrote the basket/);
  expect(sent).not.toMatch(/No file changed/);
  expect((await claude.say('And now')).lastSent.match(/Add the basket/g)).toHaveLength(1);
  await claude.close();
});

test("load --agent claude-code brings Codex's turns, even after a word in the old session", async () => {
  const project = await projectWithBoth();
  const { sessionId } = await run(claudeCode, project, 'Plan the shop', writing('plan'));
  await goOnInCodex(project);
  const old = await run(claudeCode, project, 'Are you there', { resume: claudeCode.resume(sessionId) });
  expect(old.lastSent).toMatch(/In codex.*Add the basket/);

  const { resume } = project.quicksave('load', '--agent', 'claude-code');
  const { lastSent: sent } = await run(claudeCode, project, 'Go on', { resume });
  expect(sent).toMatch(/echo 1 > plan\.txt.*echo 1 > basket\.txt.*Are you there/);
});

test("after load --merge, the agent is told of the other side's turns", async () => {
  const { here, there } = twoClones();
  await Promise.all([here, there].map((project) => projectWith(claudeCode, project)));
  const { sessionId } = await run(claudeCode, here, 'Plan the shop', writing('plan'));
  const { resume } = there.quicksave('load', here.export());
  await run(claudeCode, there, 'Add the basket', { resume, ...writing('basket') });
  await run(claudeCode, here, 'Add the till', { resume: claudeCode.resume(sessionId), ...writing('till') });

  const merged = here.quicksave('load', there.export(), '--merge');
  const { lastSent: sent } = await run(claudeCode, here, 'Go on', { resume: merged.resume });
  for (const words of ['Add the basket', 'I wrote the basket', 'Add the till', 'I wrote the till'])
    expect(sent).toContain(words);
});

test('load --agent claude-code keeps its own conversation, where the one in Codex was about something else', async () => {
  const project = await projectWithBoth();
  const { sessionId } = await run(claudeCode, project, 'Plan the shop', writing('plan'));
  await run(codex, project, 'What is a monad');
  await run(claudeCode, project, 'Add the till', { resume: claudeCode.resume(sessionId) });
  expect(project.quicksave('load', '--agent', 'claude-code').session.id).toBe(sessionId);
});

test("a session that never rewound is not told so of another's orders, after a load of its files or in a fork", async () => {
  const [project, shop] = [await projectWith(claudeCode), await startShop()];
  const ordering = { replies: [{ shell: `curl -s -d item=tea ${shop.url}` }, 'Ordered.'] };
  const { sessionId } = await run(claudeCode, project, 'Say hello');
  await run(claudeCode, project, 'Order tea', ordering);
  const resume = claudeCode.resume(sessionId);
  await run(claudeCode, project, 'Order more', { resume: [...resume, '--fork-session'], ...ordering });
  const { id } = project.quicksave('save');
  await run(claudeCode, project, 'Say more', { resume });
  project.quicksave('load', id, '--only', 'files');
  const { lastSent } = await run(claudeCode, project, 'Order again', { resume, ...ordering });
  expect([shop.orders.length, /rewound/.test(lastSent)]).toEqual([3, false]);
});

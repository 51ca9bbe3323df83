// What sessions and runs cost.
import { describe, expect, test } from 'vitest';
import { open } from '../dist/index.js';
import { pricerFor } from '../src/sessions/spend/prices.ts';
import { codex } from './support/agents/codex.mjs';
import { gemini } from './support/agents/gemini.mjs';
import { opencode } from './support/agents/opencode.mjs';
import { functionCall as geminiCall } from './support/apis/gemini.mjs';
import { functionCall } from './support/apis/responses.mjs';
import { runClaude } from './support/claude-code.mjs';
import { TOKEN } from './support/library.mjs';
import { machines, twoClones } from './support/machine.mjs';
import { toolCall } from './support/model.mjs';
import { Rollout } from './support/rollout.mjs';
import { sit, withRun } from './support/runs.mjs';
import { textOfSaveFile } from './support/save-file.mjs';
import { sql } from './support/store.mjs';
import { sessionFolder, Transcript } from './support/transcript.mjs';

const about = (usd) => expect.closeTo(usd, 6);

/** Gives the spend of the latest session, once the chart of its save has been found to agree. */
async function spendOf(folder) {
  const { id } = folder.quicksave('save');
  const { spend } = folder.quicksave('sessions', 'show');
  expect(await charted(folder, id)).toEqual({ ...spend, usd: about(spend.usd) });
  return spend;
}

async function charted(folder, save) {
  folder.machine.enter();
  const project = await open(folder.path);
  const { points, isEstimate } = await project.browse.usage(save).finally(() => project.close());
  return { tokens: points.at(-1).tokens, usd: points.at(-1).usd, isEstimate };
}

describe('with the real program', () => {
  test("Claude Code's own count is taken, and covers its subagents", async () => {
    const project = machines().a.repository();
    const { output } = await runClaude(project, 'Look', {
      replies: [toolCall('Agent', { description: 'Look', prompt: 'Look around', run_in_background: false })],
      subagentReplies: [{ type: 'text', text: 'Seen', inputTokens: 40_000 }],
    });
    const usd = about(JSON.parse(output).total_cost_usd);
    expect(await spendOf(project)).toEqual({ tokens: 40_115, usd, isEstimate: false });
  });

  test("Codex's subagents count at their model's price, and still do after a move and a rewind", async () => {
    const { here, there } = twoClones();
    for (const { machine } of [here, there]) codex.install(machine);
    const calls = [
      () =>
        functionCall(
          'spawn_agent',
          { message: 'Count the sheep', fork_context: true },
          { namespace: 'multi_agent_v1' },
        ),
      (sent) =>
        functionCall('wait_agent', { targets: [/agent_id\W+([\w-]+)/.exec(sent)[1]] }, { namespace: 'multi_agent_v1' }),
    ];
    const seen = {
      type: 'message',
      role: 'assistant',
      content: [{ type: 'output_text', text: `Twelve ewes, and ${TOKEN}` }],
    };
    const reply = ({ input }) =>
      input.at(-1).role === 'user' && JSON.stringify(input.at(-1)).includes('Count the sheep')
        ? { ...seen, inputTokens: 40_000 }
        : (calls.shift()?.(JSON.stringify(input)) ?? 'Done.');
    const config = { model: 'gpt-5.1' };
    const { sessionId } = await codex.run(here, 'Delegate', { config, replies: Array(4).fill(reply) });
    const spend = { tokens: 40_170, usd: about((40_150 * 1.25 + 20 * 10) / 1e6), isEstimate: true };
    expect(await spendOf(here)).toEqual(spend);
    expect(here.quicksave('sessions')).toHaveLength(1);

    const file = here.export();
    expect(textOfSaveFile(file)).not.toContain(TOKEN);
    const { resume } = there.quicksave('load', file);
    expect(await spendOf(there)).toEqual(spend);
    expect((await codex.run(there, 'More', { resume, config })).ok).toBe(true);
    expect(there.quicksave('load', file).session.id).not.toBe(sessionId);
    expect(await spendOf(there)).toEqual(spend);
  });

  test("a Codex run is held to its budget at its model's price", async () => {
    const project = withRun(machines().a.repository());
    codex.install(project.machine);
    const { home } = project.machine;
    home.write({ '.codex/config.toml': home.read('.codex/config.toml').replace('scripted-model', 'gpt-5.2-pro') });
    project.quicksave('init', '--agent', 'codex');
    await codex.approve(project);
    const model = await codex.serve(project.machine, () => ({ shell: 'sleep 20', inputTokens: 30_000 }));
    const run = await sit(project, model, '--allow-writes', '--budget-usd', '0.5');
    expect([run.code, run.spend.usd]).toEqual([5, about((30_000 * 21 + 5 * 168) / 1e6)]);
    expect(model.requests).toHaveLength(1);
  });

  test("opencode's own cost is taken, with that of its subagents", async () => {
    const project = machines().a.repository();
    opencode.install(project.machine);
    const [{ home }, name] = [project.machine, '.config/opencode/opencode.json'];
    home.write({ [name]: home.read(name).replace('"limit"', '"cost":{"input":2,"output":100},"limit"') });
    const task = { tool: 'task', input: { description: 'Look', subagent_type: 'general', prompt: 'Look' } };
    await opencode.run(project, 'Delegate', { replies: [task, { text: 'Seen', inputTokens: 40_000 }] });
    expect(await spendOf(project)).toEqual({ tokens: 40_115, usd: about(0.0817), isEstimate: false });
  });

  test("Gemini CLI's subagents count", async () => {
    const project = machines().a.repository();
    gemini.install(project.machine);
    await gemini.approve(project);
    const replies = [
      geminiCall('invoke_agent', { agent_name: 'generalist', prompt: 'Look' }),
      { ...geminiCall('complete_task', { result: { response: 'Seen' } }), inputTokens: 40_000 },
    ];
    await gemini.run(project, 'Delegate', { replies });
    expect(await spendOf(project)).toMatchObject({ tokens: 40_115, isEstimate: true });
  });
});

describe('from records', () => {
  const said = (id, model, usage) => ({ id, model, usage: { output_tokens: 0, ...usage } });

  test.each([
    ['its model', 'claude-haiku-4-5-20251001', { input_tokens: 1e5, output_tokens: 1e5 }, 0.6],
    ["a cloud's name for it", 'us.anthropic.claude-haiku-4-5-20251001-v1:0', { input_tokens: 1e5 }, 0.1],
    ['a long context', 'claude-sonnet-4-5', { input_tokens: 1e5, cache_read_input_tokens: 2e5 }, 0.72],
    [
      'a cache that lasts an hour',
      'claude-haiku-4-5',
      { cache_creation_input_tokens: 1e5, cache_creation: { ephemeral_1h_input_tokens: 1e5 } },
      0.2,
    ],
    ['an unknown model', 'home-made', { input_tokens: 1e5, output_tokens: 1e5 }, 3],
  ])('a request has the price of %s', (_, model, usage, usd) => {
    const project = machines().a.repository();
    new Transcript(project).user('Go').assistant('Done.', said('m1', model, usage));
    expect(project.quicksave('sessions', 'show').spend).toMatchObject({ usd: about(usd), isEstimate: true });
  });

  test("a price that is given takes the catalogue's place, but not that of the agent's own cost", async () => {
    const price = await pricerFor({ input: 100, output: 200 });
    const usage = { inputTokens: 1e4, outputTokens: 1e4, cacheReadTokens: 1e4, cacheWriteTokens: 0 };
    expect([{}, { usd: 7 }].map((own) => price({ model: 'gpt-5.1', usage, ...own }).usd)).toEqual([about(3.1), 7]);
  });

  test("a subagent counts for its turn, less what it repeats of its parent's, also in an older store", async () => {
    const project = machines().a.repository();
    const first = said('m1', 'claude-haiku-4-5', { input_tokens: 1000 });
    const main = new Transcript(project).user('One').assistant('Done.', first);
    main.user('Two', { timestamp: new Date(Date.now() + 1000).toISOString() });
    const later = { isSidechain: true, timestamp: new Date(Date.now() + 2000).toISOString() };
    new Transcript(project, { id: main.id, path: `${sessionFolder(project)}/${main.id}/subagents/agent-a1.jsonl` })
      .assistant('Done.', first, later)
      .assistant('Look', said('m2', 'claude-opus-4-6', { input_tokens: 2000, output_tokens: 1 }), later)
      .assistant('Seen', said('m2', 'claude-opus-4-6', { input_tokens: 2000, output_tokens: 40 }), later);
    // Claude Code was killed before it had counted all of this.
    main.raw(
      `${JSON.stringify({ type: 'cost-state', totalCostUSD: 0.001, modelUsage: { a: { inputTokens: 1000 } } })}\n`,
    );
    const spend = await spendOf(project);
    expect(project.quicksave('sessions', 'show').turns).toMatchObject([
      { usage: { inputTokens: 1000 }, spend: { usd: about(0.001) } },
      { usage: { inputTokens: 2000, outputTokens: 40 }, spend: { usd: about(0.011), isEstimate: true } },
    ]);
    sql(project, "UPDATE turn_results SET details = json_remove(details, '$.requests')");
    expect(await charted(project, project.quicksave('list')[0].id)).toEqual(spend);
  });

  test("Codex's faster service costs more, and an older subagent's copy of its parent's counts is left out", () => {
    const project = machines().a.repository();
    const counted = (total, input_tokens) => ({
      info: { total_token_usage: { total_tokens: total }, last_token_usage: { input_tokens } },
    });
    const idAt = (ms) => ms.toString(16).padStart(12, '0').replace(/.{8}/, '$&-').concat('-7000-8000-000000000000');
    const at = Date.parse('2026-01-02T03:04:05Z');
    const parent = new Rollout(project).add('turn_context', { model: 'gpt-5.1' });
    parent.event('thread_settings_applied', { thread_settings: { service_tier: 'priority' } });
    parent.prompt('Go').event('token_count', counted(1e5, 1e5));
    const source = { subagent: { thread_spawn: { parent_thread_id: parent.id } } };
    new Rollout(project, { source, timestamp: new Date(at).toISOString() })
      .add('turn_context', { model: 'gpt-5.1' })
      .event('task_started', { turn_id: idAt(at - 1000) })
      .event('token_count', counted(1e5, 1e5))
      .event('task_started', { turn_id: idAt(at + 1000) })
      .event('token_count', counted(3e5, 2e5));
    expect(project.quicksave('sessions', 'show').spend).toMatchObject({ tokens: 3e5, usd: about(0.25 + 0.25) });
  });

  test("pi's own cost is taken, with that of summaries and of the models that its tools ask", () => {
    const project = machines().a.repository();
    const usage = (total) => ({ input: 100, output: 0, cacheRead: 0, cacheWrite: 0, cost: { total } });
    const entries = [
      { type: 'session', version: 3, id: 'abcd1234', cwd: project.path },
      { type: 'message', message: { role: 'user', content: 'Go' } },
      { type: 'message', message: { role: 'assistant', content: 'Done.', usage: { ...usage(1), input: 700 } } },
      { type: 'message', message: { role: 'toolResult', toolCallId: 'c1', usage: usage(2) } },
      { type: 'compaction', summary: 'So far', usage: usage(4) },
      { type: 'usage', kind: 'cache_warm', usage: usage(8) },
    ];
    const { home } = project.machine;
    home.write({ 'pi.jsonl': entries.map((entry) => `${JSON.stringify(entry)}\n`).join('') });
    project.quicksave('save', '--session', home.at('pi.jsonl'));
    expect(project.quicksave('sessions', 'show')).toMatchObject({
      spend: { tokens: 1000, usd: 15, isEstimate: false },
      turns: [{ contextTokens: 700 }],
    });
  });
});

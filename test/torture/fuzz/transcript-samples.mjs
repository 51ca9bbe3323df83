// A short session in each agent's format.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { TOKEN } from '../../support/library.mjs';

const ID = '3b1f9c2e-0000-4000-8000-000000000001';
const timestamp = '2026-01-02T03:04:05.678Z';
const text = (words) => ({ type: 'text', text: words });

export function writeTranscript(folder, lines) {
  const path = join(folder, `${ID}.jsonl`);
  writeFileSync(path, Buffer.concat(lines.flatMap((line) => [Buffer.from(line), Buffer.from('\n')])));
  return path;
}

const usual = (cwd) => ({
  prompt: `Never push. Use ${TOKEN} in ${cwd}/a.txt`,
  calls: [{ id: 'c1', answers: 'c1', command: `git push && cat ${cwd}/a.txt`, output: `error: ${TOKEN}` }],
});

function claudeCode(cwd, { prompt, calls }) {
  const said = (role, content, more) => ({ type: role, message: { role, content, ...more } });
  const usage = { input_tokens: 10, output_tokens: 2 };
  const uses = calls.map(({ id, command }) => ({ type: 'tool_use', id, name: 'Bash', input: { command } }));
  const todos = {
    type: 'tool_use',
    id: 't',
    name: 'TodoWrite',
    input: { todos: [{ content: 'A', status: 'pending' }] },
  };
  const result = ({ answers, output }) => ({ type: 'tool_result', tool_use_id: answers, content: output });
  return [
    said('user', 'Hello'),
    { type: 'system', subtype: 'compact_boundary', compactMetadata: { trigger: 'auto' } },
    { ...said('user', 'So far'), isCompactSummary: true },
    said('user', [text(prompt), { type: 'image', source: { type: 'base64', data: 'AAAA' } }]),
    said('assistant', [{ type: 'thinking', thinking: cwd, signature: 's' }, todos, ...uses], {
      id: 'm',
      model: 'm',
      usage,
    }),
    said('user', [...calls, { answers: 't', output: 'ok' }].map(result)),
    said('assistant', [text('Done.')], { stop_reason: 'end_turn' }),
  ].map((record, at) => ({
    ...{ parentUuid: at ? `u${at - 1}` : null, uuid: `u${at}`, sessionId: ID, cwd, timestamp, version: '2.1.0' },
    ...record,
  }));
}

function codex(cwd, { prompt, calls }) {
  const item = (payload) => ['response_item', payload];
  const said = (role, type, words) => item({ type: 'message', role, content: [{ type, text: words }] });
  const tokens = { total_tokens: 12, input_tokens: 10, output_tokens: 2 };
  return [
    ['session_meta', { id: ID, cwd, cli_version: '0.128.0', model_provider: 'openai' }],
    ['compacted', { message: 'So far', replacement_history: [said('user', 'input_text', 'Hello')[1]] }],
    ['event_msg', { type: 'task_started', turn_id: 't' }],
    ['turn_context', { cwd, model: 'm' }],
    said('user', 'input_text', prompt),
    item({ type: 'reasoning', summary: [], encrypted_content: 'AAAA' }),
    ...calls.flatMap(({ id, answers, command, output }) => [
      item({ type: 'function_call', call_id: id, name: 'exec_command', arguments: JSON.stringify({ cmd: command }) }),
      item({ type: 'function_call_output', call_id: answers, output }),
    ]),
    said('assistant', 'output_text', 'Done.'),
    ['event_msg', { type: 'token_count', info: { total_token_usage: tokens, last_token_usage: tokens } }],
    ['event_msg', { type: 'task_complete' }],
    ['event_msg', { type: 'thread_rolled_back', num_turns: 0 }],
  ].map(([type, payload]) => ({ timestamp, type, payload }));
}

function pi(cwd, { prompt, calls }) {
  const said = (role, content, more) => ({ type: 'message', message: { role, content, timestamp: 1, ...more } });
  const uses = calls.map(({ id, command }) => ({ type: 'toolCall', id, name: 'bash', arguments: { command } }));
  const entries = [
    { type: 'model_change', provider: 'p', modelId: 'm' },
    said('user', [text(prompt)]),
    said('assistant', [{ type: 'thinking', thinking: cwd }, ...uses], { stopReason: 'toolUse', usage: { input: 10 } }),
    ...calls.map(({ answers, output }) => said('toolResult', [text(output)], { toolCallId: answers })),
    said('assistant', [text('Done.')], { stopReason: 'stop', model: 'm' }),
    { type: 'compaction', summary: 'So far', firstKeptEntryId: 'e1' },
  ];
  return [
    { type: 'session', version: 3, id: ID, timestamp, cwd },
    ...entries.map((entry, at) => ({ id: `e${at}`, parentId: at ? `e${at - 1}` : null, timestamp, ...entry })),
  ];
}

function gemini(_cwd, { prompt, calls }) {
  const name = 'run_shell_command';
  const toolCalls = calls.map(({ id, answers, command, output }) => ({
    ...{ id, name, args: { command }, status: 'success', timestamp },
    result: [{ functionResponse: { id: answers, name, response: { output } } }],
  }));
  const hello = { id: 'm0', timestamp, type: 'user', content: [{ text: 'Hello' }] };
  return [
    { sessionId: ID, projectHash: 'h', startTime: timestamp, lastUpdated: timestamp },
    hello,
    { $set: { summary: 'Title', messages: [hello] } },
    { $rewindTo: 'm0' },
    { id: 'm1', timestamp, type: 'user', content: [{ text: prompt }] },
    { id: 'm2', timestamp, type: 'gemini', content: '', model: 'm', toolCalls, tokens: { input: 10, output: 2 } },
    { id: 'm3', timestamp, type: 'gemini', content: 'Done.', model: 'm', thoughts: [{ subject: 'Hm' }] },
  ];
}

function opencode(cwd, { prompt, calls }) {
  const info = (id, role, ms, more) => ({ id, role, time: { created: ms, completed: ms }, modelID: 'm', ...more });
  const tools = calls.map(({ id, command, output }) => ({
    ...{ id: `prt_${id}`, type: 'tool', tool: 'bash', callID: id },
    state: { status: 'completed', input: { command }, output, metadata: { exit: 1 } },
  }));
  const tokens = { input: 10, output: 2, cache: { read: 3, write: 4 } };
  return [
    { session: { id: 'ses_0123456789abRecorded000000', title: 'Work', directory: cwd, version: '1.19.5' } },
    { info: info('msg_1', 'user', 1000), parts: [text(prompt), { type: 'file', mime: 'image/png', url: 'data:,' }] },
    { info: info('msg_2', 'assistant', 2000, { finish: 'tool-calls', tokens }), parts: tools, after: 'msg_1' },
    { info: info('msg_3', 'assistant', 3000, { finish: 'stop' }), parts: [text('Done.')], told: ['model'] },
    { removed: ['msg_0'] },
  ];
}

export const FORMATS = Object.fromEntries(
  Object.entries({ 'claude-code': claudeCode, codex, pi, gemini, opencode }).map(([name, write]) => [
    name,
    { records: (cwd, talk) => write(cwd, { ...usual(cwd), ...talk }) },
  ]),
);

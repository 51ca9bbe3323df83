// A LangGraph agent that edits files and publishes them. Kill it at any point, run it again, and it carries on.
//
//   OPENAI_API_KEY=… node langgraph-agent.mjs "Write a haiku to haiku.txt and publish it"
//
// OPENAI_BASE_URL and MODEL choose another server or model.
import { appendFile, writeFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { open } from 'quicksave';
import { QuicksaveSaver } from 'quicksave/langgraph';

const { OPENAI_BASE_URL = 'https://api.openai.com/v1', OPENAI_API_KEY, MODEL = 'gpt-5' } = process.env;
const project = await open('.');

const TOOLS = {
  write_file: {
    takes: ['name', 'text'],
    run: ({ name, text }) => writeFile(basename(name), text).then(() => 'Written.'),
  },
  publish: {
    takes: ['name'],
    // LangGraph runs a node again if it was cut short. `once` keeps that from reaching the outside world twice.
    run: ({ name }, callId) =>
      project.once(`publish ${callId}`, () => appendFile('published.log', `${name}\n`).then(() => 'Published.')),
  },
};

const tools = Object.entries(TOOLS).map(([name, { takes }]) => {
  const properties = Object.fromEntries(takes.map((key) => [key, { type: 'string' }]));
  return { type: 'function', function: { name, parameters: { type: 'object', properties, required: takes } } };
});

// Any LangChain chat model could stand here. This one needs no further package.
async function model({ messages }) {
  const sent = messages.map(({ type, content, tool_calls: calls, tool_call_id }) => ({
    role: { human: 'user', ai: 'assistant' }[type] ?? type,
    content,
    tool_call_id,
    tool_calls: calls?.length
      ? calls.map(({ id, name, args }) => ({
          id,
          type: 'function',
          function: { name, arguments: JSON.stringify(args) },
        }))
      : undefined,
  }));
  const response = await fetch(`${OPENAI_BASE_URL}/chat/completions`, {
    method: 'POST',
    headers: { authorization: `Bearer ${OPENAI_API_KEY}`, 'content-type': 'application/json' },
    body: JSON.stringify({ model: MODEL, messages: sent, tools }),
  });
  if (!response.ok) throw new Error(`The model answered ${response.status}: ${await response.text()}`);
  const { content, tool_calls = [] } = (await response.json()).choices[0].message;
  return { messages: [{ role: 'assistant', content: content ?? '', tool_calls }] };
}

async function runTools({ messages }) {
  const results = [];
  for (const { id, name, args } of messages.at(-1).tool_calls)
    results.push({ role: 'tool', tool_call_id: id, content: await TOOLS[name].run(args, id) });
  return { messages: results };
}

const graph = new StateGraph(MessagesAnnotation)
  .addNode('model', model)
  .addNode('tools', runTools)
  .addEdge(START, 'model')
  .addConditionalEdges('model', ({ messages }) => (messages.at(-1).tool_calls.length > 0 ? 'tools' : '__end__'))
  .addEdge('tools', 'model')
  .compile({ checkpointer: new QuicksaveSaver(project, { files: true }) });

const config = { configurable: { thread_id: 'main' }, durability: 'sync' };
const isUnfinished = (await graph.getState(config)).tasks.length > 0;
const { messages } = await graph.invoke(isUnfinished ? null : { messages: [process.argv[2]] }, config);
console.log(messages.at(-1).content);
project.close();

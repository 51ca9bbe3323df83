// Real LangGraph graphs on scripted nodes, and projects for them to run in.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { AIMessage } from '@langchain/core/messages';
import { END, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { onTestFinished } from 'vitest';
import { open } from '../../dist/index.js';

/** Opens the folder as its machine, until the test ends. */
export async function projectIn(folder, options) {
  folder.machine.enter();
  const project = await open(folder.path, options);
  onTestFinished(() => project.close());
  return project;
}

export const on = (thread, more) => ({ configurable: { thread_id: thread }, ...more });

export async function all(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

export function oneNode(checkpointer, node, state = MessagesAnnotation) {
  return new StateGraph(state)
    .addNode('work', node)
    .addEdge(START, 'work')
    .addEdge('work', END)
    .compile({ checkpointer });
}

/** Answers each message with its echo. */
export function chat(checkpointer) {
  const graph = oneNode(checkpointer, ({ messages }) => ({
    messages: [new AIMessage(`re: ${messages.at(-1).content}`)],
  }));
  return {
    graph,
    say: (thread, content) => graph.invoke({ messages: [{ role: 'user', content }] }, on(thread)),
    said: async (thread) => (await graph.getState(on(thread))).values.messages?.map(({ content }) => content) ?? [],
  };
}

/** A node that adds its name to log.txt, and reports what the file held before. */
export function logging(root, name) {
  return () => {
    const before = readFileSync(join(root, 'log.txt'), 'utf8');
    writeFileSync(join(root, 'log.txt'), `${before} ${name}`);
    return { messages: [new AIMessage(before)] };
  };
}

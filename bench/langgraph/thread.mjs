// One measurement in a process of its own: `thread.mjs SAVER SURVIVES TASK STEPS`, in the project's folder. It prints JSON.
import assert from 'node:assert/strict';
import { AIMessage, HumanMessage } from '@langchain/core/messages';
import { END, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { sentence } from '../made-up-text.mjs';
import { Random } from '../random.mjs';
import { median, timedWait } from '../timing.mjs';

const [name, survives, task] = process.argv.slice(2);
const steps = Number(process.argv[5]);
const THREAD = { configurable: { thread_id: 'chat' }, durability: 'sync', recursionLimit: steps + 1 };
/** A call of a graph with one node stores the input, the state before the node, and the state after it. */
const STEPS_A_TURN = 3;
const READS = 20;

const SAVERS = {
  async quicksave() {
    const [{ open }, { QuicksaveSaver }] = [
      await import('../../dist/index.js'),
      await import('../../dist/langgraph.js'),
    ];
    const project = await open('.');
    return { saver: new QuicksaveSaver(project, { survives }), close: () => project.close() };
  },
  async sqlite() {
    const { SqliteSaver } = await import('@langchain/langgraph-checkpoint-sqlite');
    const saver = SqliteSaver.fromConnString('checkpoints.db');
    saver.db.pragma('journal_mode = WAL');
    saver.db.pragma(survives === 'crash' ? 'synchronous = NORMAL' : 'synchronous = EXTRA');
    saver.db.pragma('fullfsync = ON');
    return { saver, close: () => saver.db.close() };
  },
};

const random = new Random(1);
const text = (sentences) => Array.from({ length: sentences }, () => sentence(random)).join(' ');
const [ask, answer] = [() => new HumanMessage(text(2)), () => new AIMessage(text(6))];

function graphOf(checkpointer, speak, isDone) {
  return new StateGraph(MessagesAnnotation)
    .addNode('speak', ({ messages }) => ({ messages: [speak(messages)] }))
    .addEdge(START, 'speak')
    .addConditionalEdges('speak', ({ messages }) => (isDone(messages) ? END : 'speak'))
    .compile({ checkpointer });
}

const TASKS = {
  loop(saver) {
    const speak = (messages) => (messages.length % 2 ? answer() : ask());
    return graphOf(saver, speak, (messages) => messages.length === steps).invoke({ messages: [] }, THREAD);
  },
  async turns(saver) {
    const graph = graphOf(saver, answer, () => true);
    for (let step = 0; step < steps; step += STEPS_A_TURN) await graph.invoke({ messages: [ask()] }, THREAD);
  },
  async read(saver) {
    assert.equal((await saver.getTuple(THREAD)).checkpoint.channel_values.messages.length, steps);
  },
};

const { ms: openMs, result } = await timedWait(SAVERS[name]);
const times = [];
for (let round = 0; round <= (task === 'read' ? READS : 0); round++)
  times.push((await timedWait(() => TASKS[task](result.saver))).ms);
const { ms: closeMs } = await timedWait(result.close);
console.log(JSON.stringify({ openMs, firstMs: times[0], laterMs: median(times.slice(1)), closeMs }));

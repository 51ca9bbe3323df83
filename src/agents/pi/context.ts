// What pi would send its model: the branch of the last entry, from what its last compaction kept.

import { OUR_TEXT } from '../../model/hook.js';
import type { Step } from '../../model/step.js';
import { fenced } from '../../model/text.js';
import { type Fields, fieldsOf, recordsIn, textOf } from '../records.js';
import { piDecoder, textIn } from './decoder.js';

/** The entries that change how others are read. */
const DIRECTING = new Set<unknown>(['compaction', 'context_edit']);

interface Node {
  /** Its place in the file. */
  index: number;
  id: unknown;
  parent: Node | undefined;
  directing: Fields | null;
}

function liveBranch(entries: Iterable<Fields>): Node[] {
  const byId = new Map<unknown, Node>();
  let leaf: Node | undefined;
  let index = 0;
  for (const entry of entries) {
    const parent = 'parentId' in entry ? byId.get(entry.parentId) : leaf;
    leaf = { index: index++, id: entry.id, parent, directing: DIRECTING.has(entry.type) ? entry : null };
    byId.set(entry.id, leaf);
  }
  const branch: Node[] = [];
  for (let node = leaf; node; node = node.parent) branch.push(node);
  return branch.reverse();
}

/** What the model is told besides the conversation, and that belongs to no turn. */
function asideIn({ type, summary, content, message }: Fields): string {
  const { role, command, output, excludeFromContext, content: inner } = fieldsOf(message);
  if (type === 'branch_summary') return `I came back from a branch of this conversation:\n${fenced(String(summary))}`;
  if (role === 'bashExecution') return excludeFromContext ? '' : `I ran this:\n${fenced(`$ ${command}\n${output}`)}`;
  const added = textIn(type === 'custom_message' ? content : role === 'custom' || role === 'hookMessage' ? inner : '');
  return added === '' || added.startsWith(OUR_TEXT) ? added : `An extension added this:\n${fenced(added)}`;
}

function edited(entry: Fields, replacement: unknown): Fields {
  if (replacement === undefined) return entry;
  if (replacement === null) return {};
  const content = fieldsOf(replacement).content ?? replacement;
  return entry.type === 'message'
    ? { ...entry, message: { ...fieldsOf(entry.message), content } }
    : { ...entry, content };
}

export function* context(transcript: () => Iterable<Buffer>): Generator<Step> {
  const branch = liveBranch(recordsIn(transcript()));
  const compaction = branch.findLast(({ directing }) => directing?.type === 'compaction');
  const { firstKeptEntryId, firstKeptEntryIndex } = compaction?.directing ?? {};
  const firstKept = branch.find(({ id, index }) =>
    firstKeptEntryId === undefined ? index === firstKeptEntryIndex : id === firstKeptEntryId,
  );
  const start = compaction ? (firstKept ?? compaction).index : 0;
  const onBranch = new Set(branch.map(({ index }) => index));
  const edits = new Map(
    branch.flatMap(({ directing: edit }) => (edit?.type === 'context_edit' ? [[edit.targetId, edit.replacement]] : [])),
  );

  const state = piDecoder.initial();
  let index = -1;
  for (const written of recordsIn(transcript())) {
    // The summary goes before what it kept, though it was written after.
    if (++index === start && compaction?.directing) yield* piDecoder.decode(compaction.directing, state);
    if (!onBranch.has(index) || written.type === 'compaction') continue;
    const entry = edited(written, edits.get(written.id));
    const text = asideIn(entry);
    yield* text === ''
      ? piDecoder.decode(entry, state)
      : [{ type: 'remark', text, at: textOf(entry.timestamp) } as const];
  }
}

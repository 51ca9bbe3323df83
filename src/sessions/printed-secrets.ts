// Pairs each command that names a secret with its output. Every agent gives the two one id, in one record or in two.
import { type Fields, fieldsOf, parseRecord } from '../agents/records.js';
import type { Secret } from '../model/secrets.js';
import { type Answer, answersTo } from '../secrets/answers.js';
import { splitLines } from '../store/lines.js';

const ID_KEY = /^(id|call_?id|tool_use_id|toolCallId)$/i;
const COMMAND_KEY = /^(command|cmd|query|sql)$/;
const OUTPUT_KEY = /^(content|text|output)$/;
const MAY_ASK = /"(command|cmd|query|sql)\\?"/;
const TELLING = /pass|pw|secret|token|key/i;
/** An agent has no more calls than this under way. */
const MOST_WAITING = 32;

interface Member {
  key: string;
  text: string;
  /** Those of the innermost object around it that has any. */
  ids: string[];
}

function* membersOf(value: unknown, key = '', outer: string[] = []): Generator<Member> {
  if (Array.isArray(value)) for (const item of value) yield* membersOf(item, key, outer);
  else if (typeof value !== 'string') {
    const entries = Object.entries(fieldsOf(value));
    const ids = entries.flatMap(([name, id]) => (ID_KEY.test(name) && typeof id === 'string' && id ? id : []));
    for (const [name, inner] of entries) yield* membersOf(inner, name, ids.length > 0 ? ids : outer);
  } else if (key === 'arguments') yield* membersOf(parseRecord(Buffer.from(value)), key, outer);
  else yield { key, text: value, ids: outer };
}

export function* printedSecrets(blocks: Iterable<Buffer>): Generator<Secret> {
  let waiting: { ids: string[]; answers: Answer[] }[] = [];
  function* inRecord(record: Fields | null): Generator<Secret> {
    const members = [...membersOf(record)];
    for (const { key, text, ids } of members) {
      const answers = COMMAND_KEY.test(key) && TELLING.test(text) ? answersTo(text) : [];
      if (answers.length > 0) waiting = [...waiting.slice(1 - MOST_WAITING), { ids, answers }];
    }
    for (const { key, text, ids } of members)
      for (const call of OUTPUT_KEY.test(key) ? waiting : [])
        if (call.ids.some((id) => ids.includes(id))) for (const answer of call.answers) yield* answer(text);
  }
  for (const { bytes, overlong } of splitLines(blocks)) {
    const line = overlong ? '' : bytes.toString('latin1');
    if ((MAY_ASK.test(line) && TELLING.test(line)) || waiting.some(({ ids }) => ids.some((id) => line.includes(id))))
      yield* inRecord(parseRecord(bytes));
  }
}

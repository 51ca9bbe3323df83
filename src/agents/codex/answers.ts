// What the user chose when the model asked. An answer names its question only by an id.
import type { Step } from '../../model/step.js';
import { headOf } from '../../model/text.js';
import { type Fields, fieldsOf, listOf, parseRecord, textOf } from '../records.js';

const QUESTION_LENGTH = 300;
const MOST_QUESTIONS = 20;

export interface Asking {
  asked?: [id: unknown, question: string][];
}

const fieldIn = (json: unknown, key: string): unknown => parseRecord(Buffer.from(String(json)))?.[key];

export function answerSteps(item: Fields, state: Asking): Step[] {
  if (item.name === 'request_user_input')
    state.asked = listOf(fieldIn(item.arguments, 'questions'))
      .slice(0, MOST_QUESTIONS)
      .map(fieldsOf)
      .map(({ id, question }) => [id, headOf(textOf(question) ?? '', QUESTION_LENGTH)]);
  if (!textOf(item.output)?.startsWith('{"answers":')) return [];
  const given = fieldsOf(fieldIn(item.output, 'answers'));
  return (state.asked?.splice(0) ?? []).flatMap(([id, question]): Step[] => {
    const chosen = listOf(fieldsOf(given[String(id)]).answers).join(', ');
    return chosen ? [{ type: 'remark', text: `${chosen} (in answer to: ${question})` }] : [];
  });
}

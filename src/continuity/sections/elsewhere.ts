import { wordsOf } from '../../model/text.js';
import { inert, listOf, shortened } from '../layout.js';
import type { Situation, Writer } from '../situation.js';
import { closingWords } from './progress.js';

export function elsewhereSection({ elsewhere = [] }: Pick<Situation, 'elsewhere'>): Writer | null {
  const lines = elsewhere.flatMap(({ agent, machine, turns }) =>
    turns.toReversed().map((turn) => {
      const place = wordsOf(machine === undefined ? agent : `${agent} on ${machine}`, 80);
      const asked = turn.automatic ? '' : `, the user said: "${wordsOf(turn.prompt, 300)}"`;
      const words = shortened(closingWords(turn).replace(/\s+/g, ' '), 300);
      const ending = turn.status === 'completed' ? 'It answered' : 'It did not finish, and had said';
      return inert(`- In ${place}${asked}. ${ending}: ${words || 'nothing.'}`);
    }),
  );
  return listOf(lines);
}

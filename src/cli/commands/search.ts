import type { Command } from 'commander';
import { ago, count, shortId } from '../../model/text.js';
import type { SearchHit } from '../../sessions/search/query.js';
import { addCommand, perform } from '../command.js';
import { styled, type Terminal } from '../terminal.js';

/** The index knows a search's own output by how it starts. */
function print(out: Terminal, hits: SearchHit[]): void {
  out.line(
    `Quicksave found ${hits.length === 0 ? 'nothing. Try fewer or other words.' : `${count(hits.length, 'passage')}, best first.`}`,
  );
  for (const { session, turn, kind, at, text } of hits) {
    out.line();
    out.line(
      styled('cyan', `session ${shortId(session)}, turn ${turn}`),
      styled('dim', `, ${kind}${at ? `, ${ago(at)}` : ''}`),
    );
    out.line('  ', text);
  }
}

export function addSearch(program: Command): void {
  addCommand(program, 'search <text...>', 'search everything said and run in this project, across sessions')
    .option('--limit <n>', 'the most passages to show (default 10)', Number)
    .action(async (words: string[], { limit }: { limit?: number }, command: Command) => {
      await perform(command, (project) => project.search(words.join(' '), { limit }), print);
    });
}

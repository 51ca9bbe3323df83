// What may come next on a command line, read from the tree of commands and from the project.

import { resolve } from 'node:path';
import { Argument, type Command, type Option } from 'commander';
import { AGENTS } from '../../agents/registry.js';
import { LAYERS } from '../../model/layers.js';
import { MEMORY_EXPIRIES, MEMORY_SCOPES, MEMORY_TYPES } from '../../model/memory.js';
import { expandHome } from '../../model/paths.js';
import { type Names, namesIn } from '../../project/names.js';
import { optionNamed, type Position, positionAfter } from './position.js';
import type { Typed } from './typed.js';

export interface Offer {
  word: string;
  about: string;
}

export interface Offers {
  offers: Offer[];
  /** Whether a file's name would do as well. */
  takesPath: boolean;
}

const AGENT_NAMES = AGENTS.map(({ name }) => name);

/** The library checks these values, and is more lenient than commander's `choices` would be. */
const VALUES: Record<string, readonly string[]> = {
  agent: AGENT_NAMES,
  fallback: AGENT_NAMES,
  evaluator: [...AGENT_NAMES, 'person'],
  layers: LAYERS,
  type: MEMORY_TYPES,
  scope: MEMORY_SCOPES,
  expires: MEMORY_EXPIRIES,
};
const LISTS = ['layers', 'fallback'];
const PATH = /\b(file|dir|folder|path|url|command)\b/;

function namesFor({ command, folder }: Position, wanted: string): string[] {
  const names = (): Names => namesIn(resolve(expandHome(folder)));
  if (/^save\b/.test(wanted)) {
    const { slots, pulled } = names();
    return [...slots, ...pulled];
  }
  if (wanted === 'slot') return names().slots;
  const isOfRemote = wanted === 'name' && command.parent?.name() === 'remote' && command.name() !== 'add';
  return wanted === 'remote' || isOfRemote ? names().remotes : [];
}

/** `prefix` is what the word has before the value, such as `--agent=`. */
function valuesOf(position: Position, wanted: Argument | Option, current: string, prefix = ''): Offers {
  const name = wanted.name();
  const values = wanted.argChoices ?? VALUES[name] ?? namesFor(position, name);
  const start = (LISTS.includes(name) && current.slice(0, current.lastIndexOf(',') + 1)) || prefix;
  return {
    offers: values.map((value) => ({ word: start + value, about: '' })),
    takesPath: PATH.test(wanted instanceof Argument ? name : wanted.flags),
  };
}

function allOffers(position: Position, current: string): Offers {
  const { command, option, argument, takesOptions } = position;
  if (option) return valuesOf(position, option, current);
  const help = command.createHelp();
  if (takesOptions && current.startsWith('-')) {
    const flag = /^(--[^=]+)=/.exec(current)?.[1];
    const joined = flag && optionNamed(command, flag);
    if (joined) return valuesOf(position, joined, current, `${flag}=`);
    const offers = help
      .visibleOptions(command)
      .flatMap(({ long, short, description: about }) =>
        [long ?? [], short ?? []].flat().map((word) => ({ word, about })),
      );
    return { offers, takesPath: false };
  }
  if (argument) return valuesOf(position, argument, current);
  const offers = help.visibleCommands(command).map((inner) => ({ word: inner.name(), about: inner.description() }));
  return { offers, takesPath: false };
}

export function offersFor(program: Command, { before, current }: Typed): Offers {
  const { offers, takesPath } = allOffers(positionAfter(program, before), current);
  return { offers: offers.filter(({ word }) => word.startsWith(current)), takesPath };
}

import { AGENTS } from '../agents/registry.js';
import type { SessionFormat } from '../model/agent.js';

/**
 * The project's instruction file, if `agent` would not read it: the one that the `earlier` agent read or,
 * where `agent` finds none of its own, any other agent's.
 */
export function unreadInstructions(
  read: (path: string) => Buffer | null,
  agent: SessionFormat,
  earlier?: SessionFormat,
): string | null {
  const fileOf = ({ instructionFiles }: SessionFormat) =>
    instructionFiles
      .map((path) => ({ path, text: read(path)?.toString().trim() ?? '' }))
      .find(({ text }) => text !== '');
  const own = fileOf(agent);
  const other = [...(earlier ? [earlier] : []), ...(own ? [] : AGENTS)].map(fileOf).find(Boolean);
  if (!other || !own) return other?.path ?? null;
  // One is often a link to the other, or only imports it.
  const isCovered = other.text === own.text || own.text.includes(other.path) || other.text === `@${own.path}`;
  return isCovered ? null : other.path;
}

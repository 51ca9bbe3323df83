import { type SavedSession, type SessionFormat, type SessionOrigin, TRANSCRIPT } from '../model/agent.js';
import type { RequestSnapshot } from '../model/brief.js';
import type { SaveSummary } from '../model/save.js';
import type { ObjectRef, Objects } from '../model/storage.js';
import { count } from '../model/text.js';
import type { TranscriptFacts } from '../model/turn.js';

export interface SessionManifest {
  agent: string;
  id: string;
  origin: SessionOrigin;
  facts: TranscriptFacts;
  /** The transcript that this was read from. It does not travel. */
  source?: string;
  /** The agent's own files, byte for byte. */
  files: ({ name: string } & ObjectRef)[];
  /** The conversation in no agent's format. Only in a copy that travels. */
  neutral?: ObjectRef;
  /** Only in a copy that travels. A store keeps its own in a table. */
  snapshots?: RequestSnapshot[];
}

export function agentNamed<Format extends SessionFormat>(agents: readonly Format[], name: string): Format | undefined {
  return agents.find((agent) => agent.name === name);
}

export function transcriptOf({ files }: SessionManifest): ObjectRef | undefined {
  return files.find(({ name }) => name === TRANSCRIPT);
}

export function asSavedSession({ id, origin, facts, files }: SessionManifest, objects: Objects): SavedSession {
  return { id, origin, facts, files: files.map(({ name, object }) => ({ name, read: () => objects.read(object) })) };
}

export function summarize({ agent, id, facts }: SessionManifest): Partial<SaveSummary> {
  return { session: { agent, id, turns: facts.turns }, prompt: facts.lastPrompt };
}

export function marksOf({ midCall }: TranscriptFacts): string[] {
  return midCall ? ['mid-call'] : [];
}

/** Flaws that the transcript already had. It is saved and restored with them, exactly as it was. */
export function transcriptWarnings({
  badLines,
  messages,
  reachableMessages,
  unsignedReasoning,
  unknownVersion,
}: TranscriptFacts): string[] {
  const warnings: string[] = [];
  if (unknownVersion)
    warnings.push(
      `The session was written by ${unknownVersion}, which this Quicksave does not understand. It is saved raw, exactly as written, but its turns may be misread.`,
    );
  if (badLines > 0)
    warnings.push(`The transcript has ${count(badLines, 'unreadable line')}, kept as written and read past.`);
  if (reachableMessages < messages) {
    warnings.push(
      `The transcript has a broken link, so the agent may see only the last ${reachableMessages} of its ${messages} messages. \`quicksave sessions show\` has them all.`,
    );
  }
  if (unsignedReasoning > 0) {
    warnings.push(
      `The transcript has ${count(unsignedReasoning, 'reasoning block')} with no signature. If the model rejects that, the agent tries again without reasoning.`,
    );
  }
  return warnings;
}

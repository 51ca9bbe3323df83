import { statSync } from 'node:fs';
import { readTranscript } from '../agents/read-transcript.js';
import { readLive, transcriptPathOf } from '../agents/transcript-copy.js';
import { type NativeSession, type SessionFormat, TRANSCRIPT } from '../model/agent.js';
import type { RequestSnapshot } from '../model/brief.js';
import { QuicksaveError } from '../model/errors.js';
import { type Spend, totalSpend } from '../model/spend.js';
import type { Draft } from '../model/storage.js';
import { oneLine } from '../model/text.js';
import type { CompactionBoundary, Turn } from '../model/turn.js';
import { readBlocks } from '../store/blocks.js';
import { liveSessions, matchId } from './choose.js';
import { readHistory, withoutRewound } from './conversation.js';
import { agentNamed, type SessionManifest } from './manifest.js';
import type { Source } from './search/update.js';
import { snapshotsOf } from './snapshots.js';
import { billed } from './spend/by-turn.js';
import { subagentRequests } from './spend/requests.js';
import { forgetSession } from './tables.js';

export interface SessionInfo {
  agent: string;
  id: string;
  title: string | null;
  turns: number;
  updatedAt: string;
  /** Whether the store has a copy, and whether the agent has one. */
  saved: boolean;
  live: boolean;
}

export interface SessionDetails extends Omit<SessionInfo, 'turns'> {
  /** `save` is the one that holds the turn as it ended, or as far as it has got. Usage and spend include subagents'. */
  turns: (Turn & { save: string | null; spend: Spend })[];
  /** The numbers of the turns that the agent's own rewind went back over. */
  takenBack: number[];
  spend: Spend;
  boundaries: (CompactionBoundary & { previous: number | null })[];
  snapshots: RequestSnapshot[];
  messages: number;
  reachableMessages: number;
  badLines: number;
}

interface Row {
  agent: string;
  id: string;
  title: string | null;
  turns: number;
  updatedAt: string;
  transcript: string;
  bytes: number;
  files: string | null;
}

interface Entry extends Omit<SessionInfo, 'title' | 'turns'> {
  adapter: SessionFormat;
  name: string | null;
  /** The store's row, if it is as new as the agent's file. */
  current: Row | undefined;
  read(): Iterable<Buffer>;
  transcripts(): ({ name: string } & Source['at'])[];
}

const MAX_TITLE_LENGTH = 200;

function transcriptsOf(
  adapter: SessionFormat,
  file: NativeSession | undefined,
  row: Row | undefined,
): ReturnType<Entry['transcripts']> {
  const stored = row && { name: TRANSCRIPT, object: row.transcript, size: row.bytes };
  const files = file
    ? [{ name: TRANSCRIPT, path: transcriptPathOf(adapter, file) }, ...adapter.sidecars(file, { sidecarKeys: [] })]
    : ((JSON.parse(row?.files ?? 'null') as SessionManifest['files'] | null) ?? (stored ? [stored] : []));
  return files.filter(({ name }) => adapter.isTranscript(name));
}

/** A project's sessions: those that its agents have, and those that only its saves still hold. */
export class SessionCatalog {
  private readonly entries: Entry[];

  constructor(
    agents: readonly SessionFormat[],
    roots: readonly string[],
    private readonly draft: Draft,
  ) {
    const keyed = <Item extends { agent: string; id: string }>(items: Item[]): Map<string, Item> =>
      new Map(items.map((item) => [`${item.agent} ${item.id}`, item]));
    const rows = keyed(
      draft.all<Row>(
        'SELECT agent, id, title, turns, updated_at AS updatedAt, transcript, transcript_bytes AS bytes, files FROM sessions',
      ),
    );
    const labels = keyed(
      draft.all<{ agent: string; id: string; name: string | null; removedAt: string | null }>(
        'SELECT agent, id, name, removed_at AS removedAt FROM session_labels',
      ),
    );
    const live = keyed(
      roots
        .flatMap((root) => liveSessions(agents, root))
        .map((session) => ({ ...session, agent: session.agent.name }))
        .reverse(),
    );
    this.entries = [...new Map<string, { agent: string; id: string }>([...rows, ...live])]
      .flatMap(([key, { agent, id }]): Entry[] => {
        const [adapter, row, file, label] = [agentNamed(agents, agent), rows.get(key), live.get(key), labels.get(key)];
        const updatedAt = file ? new Date(file.modifiedMs).toISOString() : (row?.updatedAt ?? '');
        // A removed session comes back if it is used again.
        if (!adapter || (label?.removedAt && label.removedAt >= updatedAt)) return [];
        // The size of a copy says nothing until it has been brought up to date, which a list should not cost.
        const isSaved = (path: string): boolean =>
          adapter.transcriptOf
            ? (row?.updatedAt ?? '') >= updatedAt
            : (statSync(path, { throwIfNoEntry: false })?.size ?? row?.bytes) === row?.bytes;
        const current = !file || isSaved(file.path) ? row : undefined;
        const read = (): Iterable<Buffer> =>
          file ? readLive(adapter, file) : draft.objects.read(row?.transcript ?? '');
        return [
          {
            agent,
            id,
            adapter,
            name: label?.name ?? null,
            updatedAt,
            saved: row !== undefined,
            live: file !== undefined,
            current,
            read,
            transcripts: () => transcriptsOf(adapter, file, row),
          },
        ];
      })
      .sort((a, b) => b.updatedAt.localeCompare(a.updatedAt));
  }

  list(): SessionInfo[] {
    return this.entries.map((entry) => this.infoOf(entry));
  }

  /** The turns of the most recently active sessions. */
  *histories(most: number): Generator<{ agent: string; id: string; turns: Turn[] }> {
    for (const { agent, id, adapter, read } of this.entries.slice(0, most))
      yield { agent, id, turns: readHistory(adapter, read()).turns };
  }

  async show(wanted?: string): Promise<SessionDetails> {
    const { agent, id, adapter, name, updatedAt, saved, live, read, transcripts } = this.find(wanted);
    const { turns, boundaries, facts } = readHistory(adapter, read());
    const { title, messages, reachableMessages, badLines } = facts;
    // A fork's earlier turns were saved under the session that it came from.
    const query = `SELECT turn, save_id AS save, session_id = ?2 AS isOwn, started_at AS startedAt, ended_at AS endedAt FROM turn_results
      WHERE agent = ?1 AND save_id IS NOT NULL AND (session_id = ?2 OR session_id IN
        (SELECT session_id FROM turn_results WHERE agent = ?1 AND turn = 1 AND started_at = ?3)) ORDER BY isOwn`;
    const rows = this.draft.all<{ turn: number; save: string; isOwn: number } & Pick<Turn, 'startedAt' | 'endedAt'>>(
      query,
      agent,
      id,
      turns[0]?.startedAt ?? null,
    );
    const same = rows.filter(
      ({ turn, isOwn, startedAt, endedAt }) =>
        isOwn || (turns[turn - 1]?.startedAt === startedAt && turns[turn - 1]?.endedAt === endedAt),
    );
    const saves = new Map(same.map(({ turn, save }) => [turn, save]));
    const files = transcripts().map((file) => ({
      name: file.name,
      read: () => ('path' in file ? readBlocks(file.path) : this.draft.objects.read(file.object)),
    }));
    const standing = new Set(withoutRewound(turns, facts.rewoundTo));
    const priced = await billed(turns, subagentRequests(adapter, files));
    return {
      agent,
      id,
      title: name ?? title,
      updatedAt,
      saved,
      live,
      turns: priced.map((turn) => ({ ...turn, save: saves.get(turn.number) ?? null })),
      takenBack: turns.filter((turn) => !standing.has(turn)).map(({ number }) => number),
      spend: totalSpend(priced.map(({ spend }) => spend)),
      boundaries: boundaries.map((boundary) => ({ ...boundary, previous: boundary.number - 1 || null })),
      snapshots: snapshotsOf(this.draft, { agent, id }),
      messages,
      reachableMessages,
      badLines,
    };
  }

  /** Every transcript of every session, its subagents' included. */
  sources(): Source[] {
    return this.entries.flatMap(({ adapter, id: session, transcripts }) =>
      transcripts().map(({ name, ...at }) => ({ adapter, session, name, at })),
    );
  }

  rename(wanted: string, title: string): SessionInfo {
    const entry = this.find(wanted);
    const name = oneLine(title, MAX_TITLE_LENGTH);
    if (name === '')
      throw new QuicksaveError('bad-argument', 'A title cannot be empty.', 'Give the new title after the id.');
    this.draft.queue('INSERT OR REPLACE INTO session_labels VALUES (?, ?, ?, NULL)', entry.agent, entry.id, name);
    return this.infoOf({ ...entry, name });
  }

  /** Forgets the session's turns. The agent's own file, and the saves that hold the session, stay. */
  remove(wanted: string): SessionInfo {
    const entry = this.find(wanted);
    const key = [entry.agent, entry.id];
    const removedAt = [new Date().toISOString(), entry.updatedAt].sort().at(-1) ?? '';
    this.draft.queue('INSERT OR REPLACE INTO session_labels VALUES (?, ?, NULL, ?)', ...key, removedAt);
    forgetSession(this.draft, entry.agent, entry.id);
    return this.infoOf(entry);
  }

  private infoOf({ agent, id, adapter, name, updatedAt, saved, live, current, read }: Entry): SessionInfo {
    const { title, turns } = current ?? readTranscript(adapter, read());
    return { agent, id, title: name ?? title, turns, updatedAt, saved, live };
  }

  private find(wanted: string | undefined): Entry {
    const entry = wanted === undefined ? this.entries[0] : matchId(this.entries, wanted);
    if (entry) return entry;
    if (wanted === undefined)
      throw new QuicksaveError(
        'not-found',
        'This project has no sessions yet.',
        'Start your agent in this folder first.',
      );
    throw new QuicksaveError(
      'not-found',
      `This project has no session "${wanted}".`,
      'Run `quicksave sessions` to list them.',
    );
  }
}

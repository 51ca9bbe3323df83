// Brings what people and git have done to the files into the store. It changes no file.
import { join } from 'node:path';
import type { MemorySource } from '../../model/memory.js';
import { count, shortId } from '../../model/text.js';
import type { Freshness } from '../freshness.js';
import { copyId, digestOf, type Entry, idFrom, type Shelf, subjectOf } from '../shelf.js';
import type { Findings } from './examine.js';
import { type FileRecord, type Folder, FolderRecord } from './folder.js';
import type { ReadFile } from './read-files.js';
import { verdictOn } from './verdict.js';

export interface Surroundings {
  shelf: Shelf;
  freshness: Freshness;
  /** Where a memory that is found now came from. */
  source(via: MemorySource['via']): MemorySource;
  onNotice(text: string): void;
  /** Takes off the shelf whatever has just come and is no memory. It runs in the transaction of each change. */
  sift(shelf: Shelf): void;
}

const MOST_NAMED = 10;

type NoteFile = Extract<ReadFile, { kind: 'note' }>;

export function problemLine(folder: Folder, { name, problem }: FileRecord): string {
  return `${join(folder.path, name)} ${problem}.`;
}

function forgottenLine(entries: Entry[]): string {
  const [first] = entries;
  if (first && entries.length === 1)
    return `The memory "${first.title}" was deleted by hand, and is forgotten. \`quicksave memory restore ${shortId(first.id)}\` brings it back.`;
  const named = entries.slice(0, MOST_NAMED).map(({ id, title }) => `"${title}" (${shortId(id)})`);
  const more = entries.length > MOST_NAMED ? ` and ${entries.length - MOST_NAMED} more` : '';
  return `${entries.length} memories were deleted by hand, and are forgotten: ${named.join(', ')}${more}. \`quicksave memory list --all\` lists them, and \`quicksave memory restore ID\` brings one back.`;
}

class Intake {
  private readonly shelf: Shelf;
  /** The records of files that have left their place, in any of the folders, by digest and by memory. */
  private readonly departed = new Map<string | null, FileRecord>();
  private readonly arrived = new Set<string>();

  constructor(private readonly surroundings: Surroundings) {
    this.shelf = surroundings.shelf;
  }

  run(all: readonly Findings[]): void {
    const strangers = all.map((findings) => this.takeFamiliar(findings));
    for (const [index, findings] of all.entries()) {
      const files = strangers[index] ?? [];
      const namesakes = this.deletedBySubject(findings, files);
      for (const file of files) this.takeStranger(findings, file, namesakes.get(subjectOf(file.note.title)));
    }
    for (const findings of all) this.settleGone(findings);
  }

  private recordOf({ folder }: Findings): FolderRecord {
    return new FolderRecord(this.shelf.store, folder.key);
  }

  private depart(record: FolderRecord, file: FileRecord): void {
    record.remove(file.name);
    if (file.memory !== null) this.departed.set(file.digest, file).set(file.memory, file);
  }

  /** Takes the files that hold the memory that they held before, and gives the rest. */
  private takeFamiliar(findings: Findings): NoteFile[] {
    const record = this.recordOf(findings);
    for (const file of findings.gone) this.depart(record, file);
    return findings.files.flatMap((file) => {
      const { name, stamp } = file;
      const earlier = record.named(name) ?? {
        name,
        stamp,
        memory: null,
        revision: null,
        digest: null,
        claim: null,
        problem: null,
      };
      if (file.kind !== 'note') {
        this.note(findings, {
          ...earlier,
          stamp,
          problem: file.kind === 'same' ? null : `was not read: ${file.problem}`,
        });
        return [];
      }
      const { claim } = file.note;
      if (earlier.memory !== null && (claim === null || claim === earlier.claim)) {
        this.take(findings, file, earlier.memory, earlier);
        return [];
      }
      this.depart(record, earlier);
      if (earlier.memory !== null) record.update({ written: 0 });
      return [file];
    });
  }

  /** A file with no id that is both renamed and edited is known only by its title. */
  private deletedBySubject({ gone, byHand }: Findings, strangers: NoteFile[]): Map<string, string> {
    const renamed = new Set(strangers.map(({ digest }) => digest));
    const subjects = new Map<string, string>();
    for (const { name, memory, claim, digest } of strangers.length > 0 ? gone : []) {
      if (memory === null || claim !== null || !byHand.has(name) || renamed.has(digest ?? '')) continue;
      const entry = this.shelf.find(memory);
      if (entry?.state === 'active') subjects.set(subjectOf(entry.title), memory);
    }
    return subjects;
  }

  /** A new file may be a renamed one, a copy of another, or a memory that this folder has not had yet. */
  private takeStranger(findings: Findings, file: NoteFile, namesake: string | undefined): void {
    const { name, digest, note } = file;
    const known = this.departed.get(digest)?.memory ?? note.claim ?? this.shelf.withDigest(digest) ?? namesake;
    // Not random, so that each clone gives a committed file the same id.
    const claimed = known ?? idFrom(name, digest);
    const id = this.recordOf(findings).holding(claimed) ? idFrom(claimed, name, digest) : claimed;
    const earlier = this.departed.get(id);
    this.take(findings, file, id, earlier);
    if (earlier) this.shelf.rename(id, name);
  }

  private take(findings: Findings, file: NoteFile, id: string, earlier: FileRecord | undefined): void {
    const { name, stamp, digest, note } = file;
    const held = this.revise(findings, file, id, earlier);
    const isMisplaced = note.scope === 'user' && findings.folder.scope !== 'user';
    const isCopy = note.claim !== null && note.claim !== held.id && this.shelf.find(held.id)?.related === null;
    const doubts = [
      ...(isCopy ? ['its id is that of another memory; take that line out'] : []),
      ...note.doubts,
      ...(isMisplaced ? ['it is a user memory only if it lies in the folder of those'] : []),
    ];
    const problem = doubts.length > 0 ? `was read, but ${doubts.join(', and ')}` : null;
    this.arrived.add(held.id);
    this.note(findings, { name, stamp, memory: held.id, revision: held.revision, digest, claim: note.claim, problem });
  }

  /** Gives the memory and revision that the file holds. */
  private revise(
    findings: Findings,
    file: NoteFile,
    id: string,
    earlier: FileRecord | undefined,
  ): Pick<Entry, 'id' | 'revision'> {
    const entry = this.shelf.find(id);
    if (!entry) return this.add(findings, file, id);
    const { name, digest } = file;
    const revisions = this.shelf.revisionsOf(id);
    const verdict = verdictOn({
      entry,
      revisions,
      digest,
      scope: this.scopeOf(findings, file),
      earlierDigest: earlier?.digest ?? null,
      isInGit: findings.states.get(name) === 'clean',
      ancestry: findings.ancestries.get(name),
    });
    if (verdict === 'agrees') return entry;
    if (verdict === 'revises') return this.put(findings, file, entry);
    if (verdict === 'behind')
      return { id, revision: revisions.find((known) => known.digest === digest && known.state === 'active')?.id ?? '' };

    const copy = copyId(id, digest);
    const known = this.shelf.find(copy);
    if (known) return known.state === 'active' ? known : { id: copy, revision: '' };
    this.recordOf(findings).update({ written: 0 });
    const [ours, theirs] = [shortId(copy), shortId(id)];
    this.surroundings.onNotice(
      `${join(findings.folder.path, file.name)} was changed while its memory changed elsewhere. Both are kept, as ${ours} and ${theirs}.`,
    );
    return this.put(findings, file, { id: copy, createdAt: entry.createdAt }, id);
  }

  /** A teammate may have superseded a memory, or written one on the same subject. */
  private add(findings: Findings, file: NoteFile, id: string): Entry {
    const { name, note, modifiedAt } = file;
    const isShared = note.hasTitle && findings.states.get(name) === 'clean' && note.claim !== null;
    const others = isShared
      ? this.shelf.onSubject(note.title, 'project').filter((other) => !this.arrived.has(other.id))
      : [];
    const isReplaced = (other: Entry): boolean =>
      findings.ancestries.get(name)?.before.has(digestOf(this.shelf.textOf(other))) ?? false;
    for (const other of others.filter(isReplaced))
      this.shelf.setState(other, 'superseded', { related: id, via: 'git' });
    const rival = others.find((other) => !isReplaced(other) && other.body !== note.body);
    return this.put(findings, file, { id, createdAt: note.date ?? modifiedAt }, rival?.id);
  }

  /** The folder decides, since a cloned file must not reach other projects. But a local memory is always taken out of git's way. */
  private scopeOf({ folder }: Findings, { note }: NoteFile): Entry['scope'] {
    return folder.scope === 'project' && note.scope === 'local' ? 'local' : folder.scope;
  }

  private put(
    findings: Findings,
    file: NoteFile,
    before: Pick<Entry, 'id' | 'createdAt'> & Partial<Entry>,
    rival?: string,
  ): Entry {
    const { note, name, text } = file;
    const { freshness, source } = this.surroundings;
    // Whoever edits the text has looked at whether it is still true.
    const isRewritten = before.body !== note.body;
    const files = { ...freshness.fingerprints(note.files) };
    for (const path of isRewritten ? [] : note.files) files[path] = before.files?.[path] ?? files[path] ?? '';
    const editedAt = before.body === undefined && !rival ? before.createdAt : file.modifiedAt;
    const via = findings.states.get(name) === 'clean' ? 'git' : 'file';
    const next = {
      ...note,
      id: before.id,
      state: 'active' as const,
      scope: this.scopeOf(findings, file),
      name,
      files,
      source: before.source ?? source(via),
      createdAt: before.createdAt,
      updatedAt: isRewritten ? editedAt : (before.updatedAt ?? editedAt),
      related: rival ?? (before.state === 'active' ? (before.related ?? null) : null),
    };
    return this.shelf.put(next, text, { via });
  }

  private note(findings: Findings, file: FileRecord): void {
    const record = this.recordOf(findings);
    if (file.problem !== null && file.problem !== record.named(file.name)?.problem)
      this.surroundings.onNotice(problemLine(findings.folder, file));
    record.set(file);
  }

  private settleGone(findings: Findings): void {
    const { folder, gone, byHand } = findings;
    const forgotten: Entry[] = [];
    let swept = 0;
    for (const { name, memory, digest } of gone) {
      const entry = memory === null || this.arrived.has(memory) ? undefined : this.shelf.find(memory);
      if (entry?.state !== 'active' || entry.scope !== folder.scope) continue;
      // Whoever deletes an old version has not seen the new one.
      const isCurrent = digestOf(this.shelf.textOf(entry)) === digest;
      if (byHand.has(name) && isCurrent) forgotten.push(this.shelf.setState(entry, 'forgotten', { via: 'file' }));
      else swept++;
    }
    if (gone.length > 0) this.recordOf(findings).update({ written: 0 });
    if (forgotten.length > 0) this.surroundings.onNotice(forgottenLine(forgotten));
    if (swept > 0 && folder.isOwn)
      this.surroundings.onNotice(
        `Git or a clean-up may have removed ${count(swept, 'memory file')}, which forgets nothing. To forget a memory, run \`quicksave memory forget ID\`.`,
      );
  }
}

/** All of one shelf's folders at once, so that a file which has moved between two is not taken for deleted. */
export function takeIn(surroundings: Surroundings, all: readonly Findings[]): void {
  new Intake(surroundings).run(all);
}

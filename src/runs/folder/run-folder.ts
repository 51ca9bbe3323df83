import { basename } from 'node:path';
import { entriesIn, entryOf, lineFor, type NewEntry, TRACE, type TraceEntry, timestamp } from '../../model/trace.js';
import { checkFolder, type Findings } from './check.js';
import { type Contract, contractIn } from './contract.js';
import { withValue } from './edit-json.js';
import { type Feature, featuresIn, withStatus } from './features.js';
import { type RunFile, readText, removePartials, unusable, writeText } from './files.js';
import { fillGaps } from './fill-gaps.js';
import { isObject, stateIn } from './json.js';
import { Markdown } from './markdown.js';
import { type Rubric, rubricIn } from './rubric.js';
import type { NewRun } from './templates.js';
import { appendLine, commentOutStrays, keepHistory } from './trace.js';

/** The files of one run. Nothing is cached, since others edit them too, and an edit keeps all that it does not name. */
export class RunFolder {
  /** `path` is absolute. */
  constructor(readonly path: string) {}

  /** Without any byte-order mark. */
  read(name: string): string | null {
    return readText(this.path, name);
  }

  write(name: string, text: string): void {
    writeText(this.path, name, text);
  }

  check(shownAs = this.path): Findings {
    return checkFolder(this.path, shownAs);
  }

  /** Makes whatever is missing or blank, and gives the names. */
  fillGaps(details: Partial<NewRun> = {}): string[] {
    return fillGaps(this.path, details);
  }

  /** Puts right what needs nobody's judgement, and gives the names of what it made. */
  mend(): string[] {
    removePartials(this.path);
    const made = this.fillGaps();
    commentOutStrays(this.path);
    return made;
  }

  contract(): Contract {
    return contractIn(new Markdown(this.require('contract.md')), basename(this.path));
  }

  rubric(): Rubric {
    return rubricIn(this.require('rubric.yaml'));
  }

  features(): Feature[] {
    const text = this.read('feature_list.json');
    return text?.trim() ? featuresIn(text) : [];
  }

  setFeatureStatus(id: string, status: Feature['status']): void {
    const text = this.read('feature_list.json');
    const edited = text?.trim() && withStatus(text, id, status);
    if (edited && edited !== text) this.write('feature_list.json', edited);
  }

  state(): Record<string, unknown> {
    return stateIn(this.require('state.json'));
  }

  updateState(changes: Record<string, unknown>): void {
    let text = this.require('state.json');
    const { timestamps } = { ...stateIn(text), ...changes };
    for (const [key, value] of Object.entries(changes)) text = withValue(text, [key], value);
    if (!isObject(timestamps)) text = withValue(text, ['timestamps'], {});
    this.write('state.json', withValue(text, ['timestamps', 'updated_at'], timestamp()));
  }

  updateProgress({ fields, sections }: { fields?: Record<string, string>; sections?: Record<string, string> }): void {
    let progress = new Markdown(this.require('progress.md'));
    for (const [name, value] of Object.entries({ ...fields, updated_at: `\`${timestamp()}\`` }))
      progress = progress.withField(name, value);
    for (const [name, text] of Object.entries(sections ?? {})) progress = progress.withSection(name, text);
    this.write('progress.md', progress.text);
  }

  /** Gives the entry as it was written, on one line. */
  trace(entry: NewEntry): TraceEntry {
    const line = lineFor(entry);
    appendLine(this.path, line);
    return entryOf(line) as TraceEntry;
  }

  entries(): TraceEntry[] {
    return entriesIn(this.read(TRACE) ?? '');
  }

  /** If the file no longer starts with `earlier`, puts that back before the lines that are new, and gives true. */
  keepHistory(name: string, earlier: string): boolean {
    return keepHistory(this.path, name, earlier);
  }

  private require(name: RunFile): string {
    const text = this.read(name);
    if (text !== null) return text;
    throw unusable(
      `${this.path} has no ${name}.`,
      '`quicksave run init DIR --title TITLE --force` makes what is missing.',
    );
  }
}

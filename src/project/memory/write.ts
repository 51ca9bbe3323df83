import { randomBytes } from 'node:crypto';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { addEntry, compose } from '../../memory/add.js';
import { defaultExpiry, MAX_FILES } from '../../memory/freshness.js';
import { MAX_TITLE_LENGTH } from '../../memory/read-markdown.js';
import { rank } from '../../memory/recall/rank.js';
import { reword } from '../../memory/reword.js';
import type { Entry, Shelf } from '../../memory/shelf.js';
import { findMemory, type Shelves } from '../../memory/shelves.js';
import type { Fields } from '../../memory/write-markdown.js';
import { badArgument, QuicksaveError } from '../../model/errors.js';
import { MEMORY_EXPIRIES, MEMORY_SCOPES, MEMORY_TYPES, type Memory } from '../../model/memory.js';
import { shortId } from '../../model/text.js';
import { projectPaths } from '../arguments.js';
import { callingTurn } from '../calling.js';
import type { ProjectSite } from '../project-site.js';
import { oneOf, withShelves } from './access.js';
import type { AddedMemory, AddOptions, EditOptions } from './api.js';
import { describe } from './read.js';
import { secretFinder } from './secrets.js';

/** The share of a new memory's words that another must have, to be pointed out as perhaps on the same subject. */
const SIMILAR_COVERAGE = 0.6;

function filesOf(site: ProjectSite, { files: given = [], scope }: AddOptions): string[] {
  const files = [...new Set(projectPaths(site, given, '--file'))];
  if (files.length > MAX_FILES)
    throw badArgument(`A memory can be about at most ${MAX_FILES} files.`, 'Name the ones that matter most.');
  if (files.length > 0 && scope === 'user')
    throw badArgument(
      'A user memory is for all projects, so it cannot be about the files of one.',
      'Leave out --file or --scope user.',
    );
  for (const path of files) {
    const stats = statSync(join(site.root, path), { throwIfNoEntry: false });
    if (stats?.isDirectory())
      throw badArgument(`${path || '.'} is a folder.`, 'Name the files in it that the memory is about.');
    if (!stats)
      throw new QuicksaveError(
        'not-found',
        `The project has no file ${path}.`,
        'Check the path. Nothing was remembered.',
      );
  }
  return files;
}

function wordsOf(text: string, givenTitle: string | undefined): Pick<Fields, 'title' | 'body'> {
  const [body, title] = [text.replace(/\r\n?/g, '\n').trim(), givenTitle?.replace(/\s+/g, ' ').trim() || null];
  if (body === '' || body.includes('\0'))
    throw badArgument(
      'There is no text to remember.',
      'For example: quicksave memory add "Deploy with make ship" --title Deploying',
    );
  if (title !== null && title.length > MAX_TITLE_LENGTH)
    throw badArgument(`A title can have at most ${MAX_TITLE_LENGTH} characters.`, 'Move the rest into the text.');
  return { title, body };
}

function requireNoSecret(site: ProjectSite, { title, body }: Pick<Fields, 'title' | 'body'>): void {
  const secret = secretFinder(site)(`${title ?? ''}\n${body}`);
  if (secret === undefined) return;
  const hint = 'Say where it is kept instead, such as the name of its variable.';
  throw new QuicksaveError('secret', `That holds a secret (${secret}), so it was not remembered.`, hint);
}

function fieldsOf(site: ProjectSite, text: string, options: AddOptions): Omit<Fields, 'source'> {
  const { title, body } = wordsOf(text, options.title);
  const [type = 'fact', scope = 'project'] = [
    oneOf('type', MEMORY_TYPES, options.type),
    oneOf('scope', MEMORY_SCOPES, options.scope),
  ];
  const files = filesOf(site, { ...options, scope });
  const expires = oneOf('expiry', MEMORY_EXPIRIES, options.expires) ?? defaultExpiry(type, files);
  if (expires === 'files' && files.length === 0)
    throw badArgument('It cannot expire with its files, since it names none.', 'Add --file PATH.');
  return {
    id: randomBytes(12).toString('hex'),
    title,
    type,
    scope,
    expires,
    files,
    tags: [],
    body,
    createdAt: new Date().toISOString(),
  };
}

export async function add(site: ProjectSite, text: string, options: AddOptions): Promise<AddedMemory> {
  const fields = fieldsOf(site, text, options);
  const { via = 'command', supersedes } = options;
  const store = async (shelves: Shelves): Promise<AddedMemory> => {
    const composed = compose(
      { ...fields, source: { ...shelves.source(via), ...callingTurn(site, via === 'mcp') } },
      shelves.freshness,
    );
    requireNoSecret(site, fields);
    const mirror = shelves.for(fields.scope);
    const named = supersedes ? findMemory(await shelves.all(), supersedes) : null;
    if (named && named.entry.scope !== fields.scope)
      throw badArgument(
        `Memory ${shortId(named.entry.id)} has ${named.entry.scope} scope, so only one of that scope can supersede it.`,
        `Add --scope ${named.entry.scope}.`,
      );
    const { entry, superseded } = await mirror.change((shelf) =>
      addEntry(shelf, composed, named ? shelf.where(`id = ? AND state = 'active'`, named.entry.id) : []),
    );
    const similar = rank([mirror.shelf], { text: `${fields.title ?? ''} ${fields.body}` }, 4, shelves.freshness).filter(
      (match) => match.entry.id !== entry.id && match.coverage >= SIMILAR_COVERAGE,
    );
    const labelOf = ({ id, title }: Entry): Pick<Memory, 'id' | 'title'> => ({ id, title });
    return {
      ...describe(shelves, mirror, entry),
      path: mirror.pathOf(entry.id),
      isNew: entry.id === fields.id,
      superseded: superseded.map(labelOf),
      similar: similar.map((match) => labelOf(match.entry)),
    };
  };
  return withShelves(site, store, { needsStore: fields.scope !== 'user' });
}

function changeOne(
  site: ProjectSite,
  wanted: string,
  change: (shelf: Shelf, entry: Entry, shelves: Shelves) => Entry,
): Promise<Memory> {
  return withShelves(site, async (shelves) => {
    const { mirror, entry } = findMemory(await shelves.all(), wanted);
    return describe(
      shelves,
      mirror,
      await mirror.change((shelf) => change(shelf, shelf.find(entry.id) ?? entry, shelves)),
    );
  });
}

export async function edit(site: ProjectSite, wanted: string, text: string, options: EditOptions): Promise<Memory> {
  const { title, body } = wordsOf(text, options.title);
  return changeOne(site, wanted, (shelf, entry, { freshness }) => {
    const { was = entry } = options;
    if (entry.state !== 'active' || was.title !== entry.title || was.body !== entry.body)
      throw new QuicksaveError(
        'in-the-way',
        `Memory ${shortId(entry.id)} has been ${entry.state === 'active' ? 'changed' : entry.state} since you read it, so your edit was not made.`,
        'Copy your text, and look at what is remembered now.',
      );
    requireNoSecret(site, { title, body });
    return reword(shelf, entry, { title: options.title === undefined ? undefined : title, body }, freshness);
  });
}

export function forget(site: ProjectSite, wanted: string): Promise<Memory> {
  return changeOne(site, wanted, (shelf, entry) =>
    entry.state === 'active' ? shelf.setState(entry, 'forgotten') : entry,
  );
}

export function restore(site: ProjectSite, wanted: string): Promise<Memory> {
  return changeOne(site, wanted, (shelf, entry) => {
    const [rival] = entry.hasTitle ? shelf.onSubject(entry.title, entry.scope) : [];
    if (entry.body !== '')
      return entry.state === 'active' ? entry : shelf.setState(entry, 'active', { related: rival?.id });
    throw new QuicksaveError(
      'not-found',
      `The text of memory ${shortId(entry.id)} never came to this machine.`,
      'Restore it where it was made.',
    );
  });
}

export function confirm(site: ProjectSite, wanted: string): Promise<Memory> {
  return changeOne(site, wanted, (shelf, entry, { freshness }) => {
    if (entry.state === 'active')
      return shelf.confirm(entry, freshness.fingerprints(Object.keys(entry.files)), new Date().toISOString());
    throw badArgument(
      `Memory ${shortId(entry.id)} is ${entry.state}.`,
      `Run \`quicksave memory restore ${shortId(entry.id)}\` first.`,
    );
  });
}

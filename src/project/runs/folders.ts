// The commands that the durable-state skill's tool has too. Where they refuse, they use its words.

import { existsSync, realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { badArgument, messageOf, systemCode } from '../../model/errors.js';
import { expandHome, joinPath, relativeTo } from '../../model/paths.js';
import { withoutSecrets } from '../../model/secrets.js';
import { shortId, wordsOf } from '../../model/text.js';
import { TRACE } from '../../model/trace.js';
import { type Findings, isHalfMade, NEVER_WRITTEN } from '../../runs/folder/check.js';
import { verifyIn } from '../../runs/folder/contract.js';
import { RESUME_FILES, type RunFile, statOf } from '../../runs/folder/files.js';
import { fillGaps } from '../../runs/folder/fill-gaps.js';
import { itemsInList } from '../../runs/folder/item-list.js';
import { Markdown } from '../../runs/folder/markdown.js';
import { isPlaceholderItem } from '../../runs/folder/placeholders.js';
import { RunFolder } from '../../runs/folder/run-folder.js';
import { decode } from '../../store/decode.js';
import { hasStore } from '../../store/folder.js';
import { withScratchFolder } from '../../store/scratch.js';
import type { StoreDraft } from '../../store/store-draft.js';
import { isRewritten } from '../../workspace/runs/histories.js';
import { storeFolder } from '../location.js';
import type { ProjectSite } from '../project-site.js';
import { isUnattended } from '../remotes/bulletins/due.js';
import type { RunCheck, RunFolders, RunInitOptions } from './api.js';
import { secretsOfRun } from './journal.js';
import { registerRun } from './register.js';
import { filesInSave } from './saved.js';

const TITLE_LENGTH = 60;
const FILL_HINT = '`quicksave run init DIR --title TITLE --force` makes what is missing, and overwrites nothing.';

/** The folder that the user means, which may not exist, and its name as it is printed. */
export function runFolderAt(site: ProjectSite, given: string): { folder: RunFolder; dir: string } {
  if (given.trim() === '') throw badArgument('the run folder has no name', 'Name one, such as .planning/loops/my-run.');
  const dir = expandHome(given).replace(/^(\.\/+)+(?=.)|(?<=.)\/+$/g, '');
  const path = resolve(site.currentFolder, dir);
  return { folder: new RunFolder(existsSync(path) ? realpathSync.native(path) : path), dir };
}

async function historyWarnings(site: ProjectSite, folder: RunFolder): Promise<string[]> {
  const run = relativeTo(site.root, folder.path);
  if (run === null || !hasStore(storeFolder(site.root))) return [];
  const path = joinPath(run, TRACE);
  const compare = async (draft: StoreDraft): Promise<string[]> => {
    const head = site.timeline().readIfSound(site.timeline().head() ?? '')?.envelope;
    const saved = head && (await filesInSave(site, draft, head, [path])).get(path);
    if (!saved || !isRewritten(decode(saved), folder.read(TRACE) ?? '')) return [];
    const id = shortId(head.metadata.id);
    return [
      `trace.log was rewritten since the last save; \`quicksave load ${id} --path\` with its path puts the entries back`,
    ];
  };
  return site.run('read', compare, { isAboutMemory: true }).catch((error: unknown) => {
    // A sandbox may allow no look at the store, and the folder can be checked without it.
    if (!systemCode(error)) throw error;
    return [`trace.log could not be compared with the last save: ${messageOf(error)}`];
  });
}

/** Here and not in the folder's own check, which many commands make without needing a shell parser. */
async function verifyWarnings(folder: RunFolder): Promise<string[]> {
  const commands = verifyIn(new Markdown(folder.read('contract.md') ?? ''));
  const problem = commands && (await import('../../runs/review/verify.js')).problemWith(commands);
  return problem ? [`contract.md has verify commands that ${problem}, so the run will not start`] : [];
}

const verdictOn = (dir: string, { warnings, failures }: Findings): RunCheck => ({
  dir,
  ok: failures.length === 0,
  warnings,
  failures,
});

async function check(site: ProjectSite, given: string): Promise<RunCheck> {
  const { folder, dir } = runFolderAt(site, given);
  const { warnings, failures } = folder.check(dir);
  if (!statOf(folder.path)?.isDirectory()) return verdictOn(dir, { warnings, failures });
  registerRun(site.root, folder.path);
  if (failures.length === 0) warnings.push(...(await verifyWarnings(folder)));
  return verdictOn(dir, { warnings: [...warnings, ...(await historyWarnings(site, folder))], failures });
}

async function init(
  site: ProjectSite,
  given: string,
  { force, items = [], list, ...details }: RunInitOptions,
): ReturnType<RunFolders['init']> {
  const { folder, dir } = runFolderAt(site, given);
  const stats = statOf(folder.path);
  if (stats && !force)
    throw badArgument(`${dir} already exists; use --force to fill missing files`, 'Nothing is overwritten.');
  if (stats && !stats.isDirectory()) throw badArgument(`${dir} is not a folder`, 'Choose another name.');
  const title = details.title ?? (details.objective && wordsOf(details.objective, TITLE_LENGTH));
  if (title === undefined)
    throw badArgument('the run needs --title or --objective', 'Say what it is for, with --objective TEXT.');
  if ([details.objective ?? 'none', ...items].some((text) => text.trim() === ''))
    throw badArgument('the objective or an item is empty', 'Nothing was made. Write it out, or leave it out.');
  const all = [...items.map((item) => ({ title: item.trim() })), ...(list === undefined ? [] : itemsInList(list))];
  const taken = all.find((item) => isPlaceholderItem(item.title));
  if (taken)
    throw badArgument(
      `"${wordsOf(taken.title, TITLE_LENGTH)}" would be taken for the template's placeholder`,
      'Start it with other words.',
    );
  const has = (name: RunFile): boolean => Boolean(folder.read(name)?.trim());
  if (
    (all.length > 0 && has('feature_list.json')) ||
    ((details.objective || details.verify || details.effects) && has('contract.md'))
  )
    throw badArgument(
      `${dir} has its contract or its items already`,
      'Nothing is overwritten. Edit its files instead.',
    );
  const created = folder.fillGaps({ ...details, title, items: all });
  return { ...(await check(site, given)), created };
}

export function runFolders(site: ProjectSite): RunFolders {
  return {
    init: (given, options) => init(site, given, options),
    check: (given) => check(site, given),

    async trace(given, { kind, summary, actor }) {
      const { folder, dir } = runFolderAt(site, given);
      if (isHalfMade(folder.path)) fillGaps(folder.path, {}, NEVER_WRITTEN);
      if (!statOf(join(folder.path, TRACE))?.isFile()) throw badArgument(`missing trace.log in ${dir}`, FILL_HINT);
      // Nobody reads what a supervised agent writes before it is committed.
      const text = isUnattended() ? withoutSecrets(summary, secretsOfRun(site)) : summary;
      const entry = folder.trace({ kind, actor: actor || 'agent', summary: text });
      registerRun(site.root, folder.path);
      return { file: join(dir, TRACE), entry };
    },

    async resume(given) {
      const { folder, dir } = runFolderAt(site, given);
      if (!statOf(folder.path)?.isDirectory()) throw badArgument(`missing run dir: ${dir}`, 'Check the path.');
      const files = RESUME_FILES.map((name) => ({ name, text: folder.read(name) }));
      const missing = files.filter(({ text }) => text === null).map(({ name }) => name);
      if (missing.length > 0) throw badArgument(`cannot resume; missing ${missing.join(', ')} in ${dir}`, FILL_HINT);
      registerRun(site.root, folder.path);
      return { dir, files: files.map(({ name, text }) => ({ name, text: text ?? '' })) };
    },

    selfCheck: () =>
      withScratchFolder(async (scratch) => {
        const folder = new RunFolder(join(scratch, 'self-check'));
        folder.fillGaps({ title: 'Self-check' });
        folder.trace({ kind: 'verify', actor: 'quicksave', summary: 'The trace takes an entry' });
        const { failures } = folder.check();
        return { ok: failures.length === 0, failures };
      }),
  };
}

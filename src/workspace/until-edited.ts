// A settings file that `init` made is ignored only for as long as it holds nothing of the user's.
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { sha256 } from '../store/blocks.js';
import { gitFoldersAt } from './git/folders.js';

const RULE = /^# Until it is edited \((\w+)\):\r?\n\/(.*)\r?\n/gm;

function markOf(file: string): string | null {
  return statSync(file, { throwIfNoEntry: false })?.isFile() ? sha256([readFileSync(file)]).slice(0, 16) : null;
}

/** The lines that ignore the file at `name` in `folder`, as it is now. */
export function ruleUntilEdited(folder: string, name: string): string {
  return `# Until it is edited (${markOf(join(folder, name))}):\n/${name}`;
}

/** A save leaves them out, so that loading it takes away what people have since put in such a file. */
export function withoutRulesUntilEdited(rules: string): string {
  return rules.replace(RULE, '');
}

/** Takes out the rules of those of `paths` that have been edited, and gives those that still hold only our entries. */
export function stopIgnoringEdited(root: string, paths: readonly string[]): string[] {
  const common = gitFoldersAt(root)?.commonFolder;
  return paths.filter((path) => {
    const [mark, folder] = [markOf(join(root, path)), posix.dirname(path)];
    const file = common ? join(common, 'info', 'exclude') : join(root, folder, '.gitignore');
    if (mark === null || !existsSync(file)) return false;
    const rules = readFileSync(file, 'latin1');
    const rule = [...rules.matchAll(RULE)].find(([, , name]) => name === (common ? path : posix.basename(path)));
    if (rule && rule[1] !== mark) writeFileSync(file, rules.replace(rule[0], ''), 'latin1');
    return rule?.[1] === mark;
  });
}

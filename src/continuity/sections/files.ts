import { count, shortId } from '../../model/text.js';
import { filesSeen } from '../files-seen.js';
import { branchChange, fitted } from '../layout.js';
import type { Provider, Situation, Writer } from '../situation.js';

interface Group {
  lead: string;
  names: string[];
  /** Its claim on the room, beside the others'. */
  weight: number;
}

function shown(path: string): string {
  return /[\p{Cc},<]/u.test(path) ? JSON.stringify(path).replaceAll('<', '\\u003c') : path;
}

function gitLine({ workspace, marks }: Situation['save']): string {
  if (!workspace?.branch && !workspace?.commit) return '';
  const { branch, commit, changedFiles } = workspace;
  const place = `On ${branch === null ? 'a detached HEAD' : `branch ${shown(branch)}`}${commit ? ` at ${shortId(commit)}` : ''}`;
  const operation = marks.find((mark) => mark !== 'mid-call')?.replace('mid-', '');
  const changes = changedFiles === 0 ? 'nothing uncommitted' : count(changedFiles, 'uncommitted file');
  return `${place}, with ${changes}${operation ? `, in the middle of a ${shown(operation)}` : ''}.`;
}

/** Short groups are written whole, and the long ones share what is left. */
function writeGroups(first: string, groups: Group[]): Writer {
  const lengthOf = ({ names, weight }: Group): number => names.join(', ').length / weight;
  return (room) => {
    let left = room - first.length;
    const lines = new Map<Group, ReturnType<Writer>>();
    let weights = groups.reduce((sum, { weight }) => sum + weight, 0);
    for (const group of groups.toSorted((a, b) => lengthOf(a) - lengthOf(b))) {
      const { text, isCut } = fitted(
        group.names,
        Math.floor((left * group.weight) / weights) - group.lead.length - 2,
        ', ',
      );
      weights -= group.weight;
      lines.set(group, { text: text && `${group.lead} ${text}`, isCut });
      left -= text ? group.lead.length + text.length + 2 : 0;
    }
    const text = [first, ...groups.map((group) => lines.get(group)?.text)].filter(Boolean).join('\n');
    return { text, isCut: [...lines.values()].some(({ isCut }) => isCut) };
  };
}

export const filesSection: Provider = (situation) => {
  const { conversation, save, changedSince, changedDuring = [], earlierBranch, occasion } = situation;
  const changed = changedSince.map(({ path, change }) => `${shown(path)} (${change})`);
  const groups: Group[] = [
    { lead: 'Changed since this conversation last saw them, so read them again:', names: changed, weight: 4 },
  ];
  const branch = save.workspace?.branch ?? null;
  if (occasion === 'resume') {
    const moved = earlierBranch === undefined || earlierBranch === branch ? '' : branchChange(earlierBranch, branch);
    return moved || changed.length > 0 ? writeGroups(moved || gitLine(save), groups) : null;
  }

  const { edited = [], read = [], removed = [] } = conversation ? filesSeen(conversation) : {};
  const isInGit = gitLine(save) !== '';
  const uncommitted = save.files.filter(({ change }) => isInGit && change !== 'ignored' && change !== 'converted');
  const states = new Map(uncommitted.map(({ path, change, staged }) => [path, staged ? `${change}, staged` : change]));
  const gone = new Set([
    ...removed,
    ...changedDuring.flatMap(({ path, change }) => (change === 'deleted' ? path : [])),
  ]);
  const withState = (path: string): string => {
    const state = states.get(path) ?? (gone.has(path) ? 'deleted' : null);
    return shown(path) + (state ? ` (${state})` : '');
  };
  const [own, looked] = [new Set(edited), new Set(read)];
  const otherwise = new Set(changedDuring.map(({ path }) => path).filter((path) => !own.has(path)));
  const named = new Set([...edited, ...read, ...otherwise]);
  groups.push(
    { lead: 'Edited, latest first:', names: edited.map(withState), weight: 10 },
    {
      lead: 'Edited by a script, a subagent or the user:',
      names: [...otherwise].sort((a, b) => Number(looked.has(b)) - Number(looked.has(a))).map(withState),
      weight: 3,
    },
    { lead: 'Read, latest first:', names: read.filter((path) => !otherwise.has(path)).map(withState), weight: 5 },
    {
      lead: named.size > 0 ? 'Also uncommitted:' : 'Uncommitted:',
      names: [...states.keys()].filter((path) => !named.has(path)).map(withState),
      weight: 2,
    },
  );
  return writeGroups(
    gitLine(save),
    groups.filter(({ names }) => names.length > 0),
  );
};

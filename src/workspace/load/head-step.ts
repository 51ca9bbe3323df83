import { shortId } from '../../model/text.js';
import { type Head, isAncestor, resolveCommit } from '../git/commits.js';
import type { Destination } from './destinations.js';
import type { HeadStep } from './journal.js';

interface Branches {
  tips: Map<string, string>;
  checkedOutElsewhere: Set<string>;
}

export interface HeadPlan {
  step: HeadStep;
  /** Whether HEAD ends on the save's commit. */
  onSavedCommit: boolean;
  note: string | null;
}

async function listBranches({ repository, present }: Destination): Promise<Branches> {
  const format = '--format=%(objectname) %(refname:lstrip=2) %(worktreepath)';
  const rows = ((await repository?.git.lines(['for-each-ref', format, 'refs/heads'])) ?? []).map((line) =>
    line.split(' '),
  );
  return {
    tips: new Map(rows.map(([tip = '', name = '']) => [name, tip])),
    checkedOutElsewhere: new Set(
      rows.flatMap(([, name = '', worktree]) => (worktree && name !== present?.branch ? [name] : [])),
    ),
  };
}

/** Whether the branch can come to be at `commit` by being created or fast-forwarded. */
async function canUse(name: string, commit: string | null, branches: Branches, { git }: Destination): Promise<boolean> {
  const tip = branches.tips.get(name);
  if (tip !== undefined)
    return (
      !branches.checkedOutElsewhere.has(name) &&
      commit !== null &&
      (tip === commit || (await isAncestor(git, tip, commit)))
    );
  const clashes = [...branches.tips.keys()].some(
    (other) => other.startsWith(`${name}/`) || name.startsWith(`${other}/`),
  );
  return !clashes && git.succeeds(['check-ref-format', `refs/heads/${name}`]);
}

async function sideBranch(destination: Destination, branches: Branches, saveId: string): Promise<string> {
  const { commit, branch } = destination.saved;
  const prefix = branches.tips.has('quicksave') ? 'quicksave-' : 'quicksave/';
  const label = (branch ?? 'detached')
    .replace(/^quicksave[/-](.*)-[0-9a-f]{8}(-\d+)?$/, '$1')
    .replace(/[^\p{L}\p{N}_]+/gu, '-');
  // Named after the commit, so that loading many saves of one commit makes one branch.
  const stem = `${prefix}${label.slice(0, 80)}-${shortId(commit ?? saveId)}`;
  for (let attempt = 1; ; attempt++) {
    const name = attempt === 1 ? stem : `${stem}-${attempt}`;
    if (await canUse(name, commit, branches, destination)) return name;
  }
}

async function branchStep(
  name: string,
  { saved, repository }: Destination,
  branches: Branches,
): Promise<HeadStep['branch']> {
  const from = branches.tips.get(name) ?? null;
  if (saved.commit === null || from === saved.commit) return null;
  const canTrack =
    from === null &&
    name === saved.branch &&
    saved.upstream &&
    repository &&
    (await resolveCommit(repository.git, saved.upstream));
  return { name, commit: saved.commit, from, upstream: canTrack ? saved.upstream : null };
}

/** Decides where HEAD goes. A branch is only ever created or fast-forwarded. */
export async function planHead(
  destination: Destination,
  how: 'follow' | 'keep' | 'merge',
  saveId: string,
): Promise<HeadPlan> {
  const { saved, present, git } = destination;
  const before: Head = present
    ? { commit: present.commit, branch: present.branch }
    : { commit: null, branch: saved.branch ?? 'main' };
  const stay: HeadPlan = {
    step: { before, after: before, branch: null },
    onSavedCommit: before.commit === saved.commit,
    note: null,
  };
  if ((how === 'keep' && present) || (stay.onSavedCommit && before.branch === saved.branch)) return stay;

  const branches = await listBranches(destination);
  if (
    how === 'merge' &&
    before.commit !== null &&
    !(saved.commit !== null && (await isAncestor(git, before.commit, saved.commit)))
  ) {
    if (saved.commit === null || (await isAncestor(git, saved.commit, before.commit))) return stay;
    const name = await sideBranch(destination, branches, saveId);
    const note = `Both sides have new commits. Yours stay checked out; the save's are on the branch ${name}, and their changes are in your files, uncommitted.`;
    return { ...stay, step: { ...stay.step, branch: await branchStep(name, destination, branches) }, note };
  }
  if (saved.branch === null)
    return {
      step: { before, after: { commit: saved.commit, branch: null }, branch: null },
      onSavedCommit: true,
      note: null,
    };

  const isOwnName = await canUse(saved.branch, saved.commit, branches, destination);
  const name = isOwnName ? saved.branch : await sideBranch(destination, branches, saveId);
  const why = branches.checkedOutElsewhere.has(saved.branch)
    ? 'is checked out in another worktree'
    : 'has moved on since the save';
  const cause = branches.tips.has(saved.branch) ? why : 'cannot be created here';
  return {
    step: {
      before,
      after: { commit: saved.commit, branch: name },
      branch: await branchStep(name, destination, branches),
    },
    onSavedCommit: true,
    note: isOwnName
      ? null
      : `The branch ${saved.branch} ${cause}, so it was left as it is and you are on the branch ${name}.`,
  };
}

// What a hook says outside a brief.
import { gistOf } from '../effects/gist.js';
import type { LoadReport } from '../model/bucket.js';
import type { Effect } from '../model/effect.js';
import { type HookReply, OUR_TEXT } from '../model/hook.js';
import type { FileChange } from '../model/save.js';
import { count, headOf, shellCommand, shortId, wordsOf } from '../model/text.js';
import { commandLine, effectLine } from './effect-line.js';
import { branchChange, fitted, inert } from './layout.js';
import { elsewhereSection } from './sections/elsewhere.js';
import type { Elsewhere } from './situation.js';

const NOT_REWOUND = 'This conversation was not rewound.';
const MAX_EARLIER_LENGTH = 4000;

const listed = (effects: readonly Effect[]): string =>
  fitted(effects.map((effect) => `- ${effectLine(effect)}`).reverse(), 1500).text;

function changedFiles(changes: readonly FileChange[], room: number): string {
  const names = changes.map(({ path, change }) => inert(`${wordsOf(path, 200)} (${change})`));
  return names.length === 0 ? '' : `${count(names.length, 'file')} changed: ${fitted(names, room, ', ').text}.`;
}

export function catchUpNotice(elsewhere: Elsewhere[], changes: readonly FileChange[]): string {
  const opening = `${OUR_TEXT} Since your last turn, work has gone on in another session. ${changedFiles(changes, 1000)}`;
  return `${opening.trim()}\n${elsewhereSection({ elsewhere })?.(2500).text}`;
}

/** For a session that was open while a load changed its files. `earlier` is a notice that it has not had yet. */
export function loadNotice(
  saveId: string,
  { changes, branch, effectsSince, resume, session }: LoadReport,
  sessionId: string,
  earlier = '',
): HookReply {
  const files = (room: number): string => changedFiles(changes, room) || 'The load itself changed no file.';
  const loaded = `Save ${shortId(saveId)} was loaded while this session was open.`;
  const command = session && session.id !== sessionId && resume.length > 0 ? shellCommand(...resume) : null;
  const effects = listed(effectsSince);
  const toModel = [
    headOf(
      earlier
        .split('\n')
        .filter((line) => !line.startsWith(NOT_REWOUND))
        .join('\n'),
      MAX_EARLIER_LENGTH,
    ),
    `${OUR_TEXT} ${loaded} ${files(1500)}`,
    changes.length > 0 &&
      'The user meant this. What the conversation says of those files is out of date: read them again, and do not redo the work unasked.',
    branch && branchChange(branch.from, branch.to),
    effects && `These were done to the outside world after that save, and were NOT undone:\n${effects}`,
    command && `${NOT_REWOUND} To go back in it too, the user leaves and runs: ${command}`,
  ];
  const toUser = [
    `Quicksave: ${loaded} ${files(300)}`,
    effects && `${count(effectsSince.length, 'outside effect')} since then cannot be undone (quicksave effects).`,
    command && `To rewind the conversation too, exit and run: ${command}`,
  ];
  return { toModel: toModel.filter(Boolean).join('\n'), toUser: toUser.filter(Boolean).join(' ') };
}

export function rewindNotice(left: readonly Effect[]): { toModel: string; toUser: string } {
  return {
    toModel: `${OUR_TEXT} The user rewound this conversation. These were done to the outside world in the part that is gone, and were NOT undone:\n${listed(left)}`,
    toUser: `Quicksave: the rewind did not undo ${count(left.length, 'outside effect')} (quicksave effects).`,
  };
}

export function openShellWarning(earlier: readonly Effect[]): string {
  return `Quicksave stopped this: it cannot check what is typed into an open shell. Run each command in a call of its own. These were typed into one before a load or a rewind, and were NOT undone:\n${listed(earlier)}`;
}

/** Why the guard stopped a call. The user reads it in the permission prompt, and the model if the call is denied. */
export function repeatWarning(earlier: readonly Effect[], canAsk: boolean): string {
  const lines = earlier.slice(0, 5).map((effect) => {
    const { id, state, startedAt, result } = effect;
    const what = `\`${commandLine(effect)}\``;
    const history =
      state === 'in-doubt'
        ? `${what} was started at ${startedAt} and its outcome is in doubt, so it may have taken effect.`
        : `${what} was already done at ${startedAt}, before a load, a rewind or a restart went back to an earlier point. That did not undo it.`;
    const printed = result ? ` Its result was: ${wordsOf(gistOf(result, 600), 600)}` : '';
    return inert(
      `${history}${printed}\nTo send it again, the user ${canAsk ? 'approves this call, or ' : ''}runs: quicksave effects allow ${shortId(id)}`,
    );
  });
  return `Quicksave stopped a repeat. ${lines.join('\n')}`;
}

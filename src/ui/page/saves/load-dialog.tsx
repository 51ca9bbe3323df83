// A load, or an undo: first what it would do, and then what it did.
import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Save } from '../../../model/save.js';
import { clip, count, shellCommand } from '../../../model/text.js';
import { ChangeLine } from '../../../views/diff.js';
import { EffectView } from '../../../views/effect.js';
import { Notices, Reasons, ShortList } from '../../../views/parts.js';
import { titleOf } from '../../../views/save.js';
import { ask, type Failure, type Output, useAnswer, useDoing } from '../api.js';
import { Answered, Choice, Copyable, Dialog, FailureView } from '../controls.js';
import { go } from '../route.js';
import { AGENT_TITLES } from './agents.js';

type Result = Output<'load'>;

const WAYS = {
  merge: 'Merge it with the work here',
  replace: 'Load it anyway. What is here goes in a safety save.',
};
/** The ways round each refusal. */
const WAYS_ROUND: Record<string, (keyof typeof WAYS)[]> = {
  'unsaved-work': ['merge', 'replace'],
  'live-sessions': ['replace'],
};

const OUTDATED = 'Things have changed since you were shown this, so nothing was done. Look it over again.';

const canBeGotRound = (failure: Failure | undefined): failure is Failure =>
  failure !== undefined && Object.hasOwn(WAYS_ROUND, failure.code);

/** What someone agrees to by pressing the button. */
const termsOf = ({ save, changes, branch, effectsSince, conflicts, missing, policyChanges }: Result): string =>
  JSON.stringify([save.id, changes, branch, effectsSince.map(({ id }) => id), conflicts, missing, policyChanges]);

function Outcome({ result }: { result: Result }): VNode {
  const { dryRun, changes, branch, effectsSince, conflicts, missing, policyChanges, warnings } = result;
  const paths = (items: string[]): VNode => <ShortList items={items} each={(path) => <code>{path}</code>} />;
  const sections: [string, unknown[], VNode][] = [
    [
      `${count(changes.length, 'file')} ${dryRun ? 'will change' : 'changed'}`,
      changes,
      <ShortList key="files" items={changes} each={ChangeLine} />,
    ],
    [
      `${count(effectsSince.length, 'outside effect')} ${dryRun ? 'will not be undone' : 'not undone'}`,
      effectsSince,
      <ShortList key="effects" items={effectsSince} each={(effect) => <EffectView effect={effect} />} />,
    ],
    ['Conflicts to settle', conflicts, paths(conflicts)],
    ['Missing, and left alone here', missing, <Reasons key="missing" items={missing} />],
    ['Custom buckets whose values change', result.changedBuckets, paths(result.changedBuckets)],
    ['These instruct your agent or run commands, so read them first', policyChanges, paths(policyChanges)],
  ];
  return (
    <>
      {changes.length === 0 && <h3>No file {dryRun ? 'will change' : 'changed'}</h3>}
      {sections.map(
        ([title, items, list]) =>
          items.length > 0 && (
            <section key={title}>
              <h3>{title}</h3>
              {list}
            </section>
          ),
      )}
      {branch && (
        <p>
          The branch goes from <code>{branch.from ?? 'a detached HEAD'}</code> to{' '}
          <code>{branch.to ?? 'a detached HEAD'}</code>.
        </p>
      )}
      <Notices texts={warnings} />
    </>
  );
}

function Resume({ result: { session, resume, resumeIn, root } }: { result: Result }): VNode | null {
  if (!session) return null;
  if (resume.length === 0) return <p>Carry on by starting the program that recorded the conversation.</p>;
  return (
    <>
      <h3>Carry on with</h3>
      <Copyable text={`${shellCommand('cd', resumeIn ?? root)} && ${shellCommand(...resume)}`} />
    </>
  );
}

/** With no save, it undoes the last load. */
export function LoadDialog({ save, onClose }: { save: Save | null; onClose(): void }): VNode {
  const [[agent, setAgent], [way, setWay], doing] = [useState(save?.session?.agent ?? ''), useState(''), useDoing()];
  const [[refusal, setRefusal], [result, setResult]] = [useState<Failure | null>(null), useState<Result | null>(null)];
  const replace = way === 'replace';
  const [name, input] = save
    ? ([
        'load',
        {
          save: save.id,
          agent: agent === save.session?.agent ? undefined : agent || undefined,
          merge: way === 'merge',
          replace,
        },
      ] as const)
    : (['undo', { replace }] as const);
  const [timesOutdated, setTimesOutdated] = useState(0);
  const preview = useAnswer(name, { ...input, dryRun: true }, timesOutdated);
  const isRefusal = canBeGotRound(preview.failure);
  if (isRefusal && !refusal) setRefusal(preview.failure ?? null);
  // In a long preview, the news at its top would be out of sight.
  const top = useRef<HTMLParagraphElement>(null);
  useEffect(() => void top.current?.closest('dialog')?.scrollTo(0, 0), [timesOutdated, refusal]);

  if (result)
    return (
      <Dialog title={save ? 'Loaded' : 'The load is undone'} onClose={onClose}>
        <Resume result={result} />
        <Outcome result={result} />
        {result.safety && <p class="muted">What was here is in a safety save. “Undo load” brings it back.</p>}
      </Dialog>
    );
  // An agent may have worked on, or another load been made, while the preview was read.
  const loadAsShown = async (shown: Result): Promise<void> => {
    if (termsOf(await ask(name, { ...input, dryRun: true })) !== termsOf(shown))
      return setTimesOutdated(timesOutdated + 1);
    const done = await ask(name, input);
    setResult(done);
    go({ view: 'saves', item: done.save.id });
  };
  // A preview only warns of open sessions, so that refusal first comes here.
  const takeRefusal = (failure: Failure): void => {
    if (!canBeGotRound(failure)) throw failure;
    setRefusal(failure);
  };
  const shown = preview.value;
  const act = shown && (() => loadAsShown(shown).catch(takeRefusal));
  const title = save ? `Load “${clip(save.slot ?? titleOf(save), 80)}”?` : 'Undo the last load?';
  return (
    <Dialog title={title} onClose={onClose} action={{ label: save ? 'Load' : 'Undo', doing, act }}>
      <p ref={top} class="muted">
        What is here now goes in a safety save first, so this can be undone.
      </p>
      {save?.session && (
        <div class="toolbar">
          Carry on from turn {save.session.turns} in{' '}
          <Choice
            label="Carry on in"
            value={agent}
            options={{ [save.session.agent]: save.session.agent, ...AGENT_TITLES }}
            onChange={setAgent}
          />
        </div>
      )}
      {timesOutdated > 0 && (
        <p key={timesOutdated} class="notice warn" role="alert">
          {OUTDATED}
        </p>
      )}
      {refusal && <FailureView failure={{ ...refusal, hint: 'Nothing has been changed. Choose how to go on.' }} />}
      {refusal &&
        WAYS_ROUND[refusal.code]
          ?.filter((one) => save || one !== 'merge')
          .map((one) => (
            <label key={one} class="option">
              <input type="radio" name="way" checked={way === one} onChange={() => setWay(one)} /> {WAYS[one]}
            </label>
          ))}
      {(way || !isRefusal) && <Answered answer={preview}>{(foreseen) => <Outcome result={foreseen} />}</Answered>}
    </Dialog>
  );
}

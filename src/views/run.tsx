import type { VNode } from 'preact';
import { NOT_CONFINED, progressOf } from '../model/run.js';
import { formatBudget, formatSpend } from '../model/spend.js';
import type { RunDetails } from '../runs/status.js';
import { Markdown } from './markdown.js';
import { Facts, ShortList, Tag, type Tone, When } from './parts.js';

const TONES: Record<string, Tone> = {
  completed: 'good',
  done: 'good',
  running: 'accent',
  'in-progress': 'accent',
  partial: 'warn',
  interrupted: 'warn',
  unverified: 'warn',
  failed: 'bad',
  blocked: 'bad',
};

export function StatusTag({ status }: { status: string }): VNode {
  return <Tag tone={TONES[status]}>{status.replace('-', ' ')}</Tag>;
}

function VerdictView({ verdict }: { verdict: NonNullable<RunDetails['verdict']> }): VNode {
  const { passed, score, threshold, reviewer, scores, findings, verify, isCurrent } = verdict;
  return (
    <>
      <p>
        <Tag tone={passed ? 'good' : 'bad'}>{passed ? 'pass' : 'fail'}</Tag>{' '}
        {verify?.passed === false
          ? 'The verify commands failed.'
          : `${score} against a threshold of ${threshold}, by ${reviewer === 'person' ? 'a person' : reviewer}.`}
        {!isCurrent && ' The work has changed since.'}
      </p>
      {verify?.command !== undefined && (
        <>
          <h3>This failed, with exit code {verify.exitCode ?? 'none'}</h3>
          <pre>{verify.command}</pre>
          {verify.output && <h3>Its output ends</h3>}
          {verify.output && <pre>{verify.output}</pre>}
        </>
      )}
      {scores.length > 0 && (
        <ul class="rows">
          {scores.map((one) => (
            <li key={one.axis} class="score">
              <strong>{one.axis}</strong> <progress value={one.score} aria-label={one.axis} /> <span>{one.score}</span>
              <span class="muted">{one.evidence}</span>
            </li>
          ))}
        </ul>
      )}
      {findings.length > 0 && <h3>Findings</h3>}
      {findings.length > 0 && <ShortList items={findings} each={(finding) => finding} />}
    </>
  );
}

function Entries({ entries }: { entries: { at: string; kind: string; text: string }[] }): VNode {
  return (
    <ol class="rows entries">
      {entries.toReversed().map(({ at, kind, text }, index) => (
        <li key={index}>
          <span class="muted">
            <When at={at} />
          </span>
          <strong>{kind}</strong> <span>{text}</span>
        </li>
      ))}
    </ol>
  );
}

export function RunView({ run }: { run: RunDetails }): VNode {
  const { folder, objective, reason, agent, items, restartCount, spend, failures, verdict, trace, earlierEntries } =
    run;
  const done = items.filter(({ status }) => status === 'done').length;
  const budget = formatBudget(run);
  const facts = {
    Folder: <code>{folder}</code>,
    Agent: agent,
    Spend: `${formatSpend(spend)}${budget ? `, of ${budget}` : ''}`,
    Restarts: String(restartCount),
  };
  const item = ({ id, title, status, attempts }: RunDetails['items'][number]): VNode => (
    <>
      <StatusTag status={status} /> <span class="muted">{id}</span> {title}{' '}
      {attempts > 1 && <span class="muted">({attempts} attempts)</span>}
    </>
  );
  return (
    <>
      {reason && <p>{reason}</p>}
      {run.isConfined === false && <p>{NOT_CONFINED}</p>}
      {run.problems.map((problem) => (
        <p key={problem}>
          <Tag tone="bad">broken file</Tag> {problem}
        </p>
      ))}
      <Facts facts={facts} />
      {objective && (
        <section>
          <h2>Objective</h2>
          <Markdown text={objective} />
        </section>
      )}
      <section>
        <h2>
          Progress <span class="muted">{progressOf(items)}</span>
        </h2>
        <progress class="wide" value={done} max={items.length || 1} aria-label="Items done" />
        {items.length > 0 && <ShortList items={items} each={item} />}
      </section>
      <section>
        <h2>Verdict</h2>
        {verdict ? <VerdictView verdict={verdict} /> : <p class="muted">Nobody has judged the work yet.</p>}
      </section>
      <section>
        <h2>Failures</h2>
        {failures.length === 0 && <p class="muted">None.</p>}
        {failures.length > 0 && (
          <Entries
            entries={failures.map(({ at, kind, item: id, message }) => ({
              at,
              kind,
              text: id ? `${id}: ${message}` : message,
            }))}
          />
        )}
      </section>
      <section>
        <h2>
          Trace{' '}
          <span class="muted">
            newest first{earlierEntries > 0 && `; ${earlierEntries} earlier entries are in trace.log`}
          </span>
        </h2>
        <Entries entries={trace.map(({ at, kind, summary }) => ({ at, kind, text: summary }))} />
      </section>
    </>
  );
}

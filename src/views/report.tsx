// One page that needs nothing else, and has no script.
import { createHash } from 'node:crypto';
import type { VNode } from 'preact';
import { renderToString } from 'preact-render-to-string';
import type { UsageSeries } from '../model/browse.js';
import type { FileDiff } from '../model/bucket.js';
import type { Effect } from '../model/effect.js';
import { REPORT_MARK } from '../model/run.js';
import type { LeftOut, Save } from '../model/save.js';
import { count, shortId } from '../model/text.js';
import type { CompactionBoundary, Turn } from '../model/turn.js';
import type { RunDetails } from '../runs/status.js';
import { DiffSummary, Patch } from './diff.js';
import { EffectView } from './effect.js';
import { Reasons, When } from './parts.js';
import { RunView, StatusTag } from './run.js';
import { CheckTag, SaveFacts, titleOf } from './save.js';
import { Turns } from './turns.js';
import { Usage } from './usage.js';
import styles from './views.css';

export interface ReportData {
  save: Save;
  run: RunDetails | null;
  conversation: { turns: Turn[]; boundaries: CompactionBoundary[]; usage: UsageSeries } | null;
  files: FileDiff[];
  withheld: LeftOut[];
  effects: Effect[];
  madeAt: string;
}

const OPEN_FILES = 10;

function Body({ save, run, conversation, files, withheld, effects, madeAt }: ReportData): VNode {
  const firstTurn = conversation?.turns[0]?.number ?? 1;
  return (
    <main class="report">
      <p class="label">Quicksave report of {run ? 'a run' : `save ${save.slot ?? shortId(save.id)}`}</p>
      <h1>
        {run ? run.title : titleOf(save)} {run ? <StatusTag status={run.status} /> : <CheckTag check={save.check} />}
      </h1>
      {run ? <RunView run={run} /> : <SaveFacts save={save} />}
      <section>
        <h2>
          Changes <span class="muted">{count(files.length, 'file')}</span>
        </h2>
        {files.map((file, index) => (
          <details key={file.path} class="file" open={index < OPEN_FILES}>
            <DiffSummary file={file} />
            <Patch file={file} />
          </details>
        ))}
        {withheld.length > 0 && <h3>Withheld</h3>}
        {withheld.length > 0 && <Reasons items={withheld} />}
      </section>
      {effects.length > 0 && (
        <section>
          <h2>Done to the outside world</h2>
          <ul class="rows">
            {effects.map((effect) => (
              <li key={effect.id}>
                <EffectView effect={effect} />
              </li>
            ))}
          </ul>
        </section>
      )}
      {conversation && (
        <section>
          <h2>Conversation {firstTurn > 1 && <span class="muted">from turn {firstTurn}</span>}</h2>
          <Turns {...conversation} />
          <h2>Usage</h2>
          <Usage series={conversation.usage} width={820} />
        </section>
      )}
      <p class="muted colophon">
        Made on <When at={madeAt} />. The secrets that Quicksave can recognise were taken out, and ~ stands for the home
        folder.
      </p>
    </main>
  );
}

export function renderReport(data: ReportData): string {
  const styleHash = createHash('sha256').update(styles).digest('base64');
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
${REPORT_MARK}
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-${styleHash}'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
${renderToString(<title>{data.run?.title ?? titleOf(data.save)}</title>)}
<style>${styles}</style>
<body>${renderToString(<Body {...data} />)}</body>
</html>
`;
}

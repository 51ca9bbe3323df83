import type { VNode } from 'preact';
import { count } from '../../../model/text.js';
import { Notices, Reasons, Tag } from '../../../views/parts.js';
import type { Output } from '../api.js';

type Preview = Output<'travel'>;

function layersOf({ save: { workspace, session }, commits, memories, redactions }: Preview): [string, string][] {
  const files =
    workspace &&
    `${count(workspace.changedFiles, 'changed file')}, and ${count(commits, 'commit')} that a clone would lack.`;
  const redacted =
    redactions > 0 ? `Secrets are redacted in ${count(redactions, 'place')}.` : 'No secret was found in it.';
  return [
    ['Policy and plan', 'Instructions, skills and workspace.yaml, with the files.'],
    ['Workspace', files ?? 'This save holds no files.'],
    [
      'Runtime and continuity',
      session ? `${count(session.turns, 'turn')} of ${session.agent}. ${redacted}` : 'This save holds no conversation.',
    ],
    ['Memory', `${count(memories, 'project memory', 'project memories')}.`],
    ['Effects', 'The ledger, so that nothing is done twice.'],
  ];
}

export function Withheld({ preview: { withheld, warnings } }: { preview: Preview }): VNode {
  return (
    <>
      {withheld.length > 0 && <h2>Withheld</h2>}
      {withheld.length > 0 && <Reasons items={withheld} />}
      <Notices texts={warnings} />
    </>
  );
}

export function Travel({ preview }: { preview: Preview }): VNode {
  return (
    <>
      <p class="muted">What an export or a push of this save would carry.</p>
      <ul class="rows layers">
        {layersOf(preview).map(([layer, holds]) => (
          <li key={layer}>
            <strong>{layer}</strong>{' '}
            <span>
              <Tag tone="good">travels</Tag>
            </span>{' '}
            <span>{holds}</span>
          </li>
        ))}
        <li>
          <strong>Local</strong>{' '}
          <span>
            <Tag tone="warn">stays</Tag>
          </span>{' '}
          <span>Credentials, permission grants, hooks, this machine's settings, and your local and user memories.</span>
        </li>
      </ul>
      <Withheld preview={preview} />
      {preview.ignored.length > 0 && <h2>Never saved</h2>}
      {preview.ignored.length > 0 && <Reasons items={preview.ignored} />}
    </>
  );
}

import type { VNode } from 'preact';
import type { Save } from '../../../model/save.js';
import { shortId } from '../../../model/text.js';
import { Notices, Tag } from '../../../views/parts.js';
import { CheckTag, SaveFacts, titleOf } from '../../../views/save.js';
import { download, useDoing, useLiveAnswer } from '../api.js';
import { Answered, FailureView } from '../controls.js';
import { hrefOf, type Route } from '../route.js';
import { Changes } from './changes.js';
import { LoadDialog } from './load-dialog.js';
import { ExportDialog, NameDialog } from './save-dialogs.js';
import { BriefTab, Conversation, TravelTab, UsageTab } from './tabs.js';

const TABS = {
  conversation: 'Conversation',
  changes: 'Changes',
  brief: 'Brief',
  usage: 'Usage',
  travel: 'What travels',
};
const DIALOGS = { 'Load…': LoadDialog, 'Name…': NameDialog, 'Export…': ExportDialog };

/** A dialog keeps the save that it was opened on, though the page follows the head meanwhile. */
export type OpenDialog = { name: keyof typeof DIALOGS; save: Save };

export function SaveDialogs({ dialog: { name, save }, onClose }: { dialog: OpenDialog; onClose(): void }): VNode {
  const Shown = DIALOGS[name];
  return <Shown save={save} onClose={onClose} />;
}

interface DetailProps {
  id: string;
  route: Route;
  isHead: boolean;
  onPick(): void;
  onDialog(dialog: OpenDialog): void;
}

function Actions({ save, onDialog }: { save: Save } & Pick<DetailProps, 'onDialog'>): VNode {
  const { run, failure, isBusy } = useDoing();
  const report = (): void => run(() => download({ what: 'report', of: save.id }, `report-${shortId(save.id)}.html`));
  return (
    <>
      <div class="buttons">
        {(Object.keys(DIALOGS) as OpenDialog['name'][]).map((name, index) => (
          <button
            key={name}
            type="button"
            class={index === 0 ? 'primary' : ''}
            onClick={() => onDialog({ name, save })}
          >
            {name}
          </button>
        ))}
        <button type="button" aria-busy={isBusy} onClick={report}>
          Report
        </button>
      </div>
      <FailureView failure={failure} />
    </>
  );
}

export function Detail({ id, route, isHead, onPick, onDialog }: DetailProps): VNode {
  return (
    <section class="detail" aria-label="The chosen save">
      <a class="back" href={hrefOf({ view: 'saves' })}>
        ← All saves
      </a>
      <Answered answer={useLiveAnswer('show', { save: id })}>
        {(save) => {
          const tab =
            route.tab && Object.hasOwn(TABS, route.tab) ? route.tab : save.session ? 'conversation' : 'changes';
          return (
            <>
              <p class="tags">
                {isHead && <Tag tone="accent">you are here</Tag>}{' '}
                {save.slot && <span class="tag slot">⚑ {save.slot}</span>} <CheckTag check={save.check} />{' '}
                <code class="muted">{shortId(id)}</code>
              </p>
              <h1>{titleOf(save)}</h1>
              <SaveFacts save={save} />
              <Actions save={save} onDialog={onDialog} />
              <Notices texts={save.warnings} />
              <nav class="tabs" aria-label="Parts of the save">
                {Object.entries(TABS).map(([key, label]) => (
                  <a
                    key={key}
                    href={hrefOf({ view: 'saves', item: id, tab: key })}
                    aria-current={key === tab ? 'page' : undefined}
                  >
                    {label}
                  </a>
                ))}
              </nav>
              {tab === 'conversation' && <Conversation save={save} />}
              {tab === 'changes' && <Changes save={save} against={route.against} onPick={onPick} />}
              {tab === 'brief' && <BriefTab save={save} />}
              {tab === 'usage' && <UsageTab save={save} />}
              {tab === 'travel' && <TravelTab save={save} />}
            </>
          );
        }}
      </Answered>
    </section>
  );
}

import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Save } from '../../../model/save.js';
import { count, shellCommand, shortId } from '../../../model/text.js';
import { Notices, Reasons } from '../../../views/parts.js';
import { ask, download, type Output, useAnswer, useDoing } from '../api.js';
import { Answered, Copyable, Dialog, Field } from '../controls.js';
import { go } from '../route.js';
import { Withheld } from './travel.js';

type Saved = Output<'save'>;

/** It closes by itself, unless there is something to be told. */
function useOutcome(onClose: () => void): [VNode | null, (saved: Saved) => void] {
  const [saved, setSaved] = useState<Saved | null>(null);
  const take = (result: Saved): void => {
    go({ view: 'saves', item: result.id });
    if (result.warnings.length + result.skipped.length === 0) onClose();
    else setSaved(result);
  };
  const told = saved && (
    <Dialog title="Saved" onClose={onClose}>
      <Notices texts={saved.warnings} />
      {saved.skipped.length > 0 && <h3>Left out</h3>}
      {saved.skipped.length > 0 && <Reasons items={saved.skipped} />}
    </Dialog>
  );
  return [told, take];
}

export function SaveDialog({ onClose }: { onClose(): void }): VNode {
  const [[slot, setSlot], [message, setMessage], [told, take]] = [useState(''), useState(''), useOutcome(onClose)];
  const act = () => ask('save', { slot: slot.trim() || undefined, message: message.trim() || undefined }).then(take);
  const doing = useDoing();
  return (
    told ?? (
      <Dialog title="Save the present" onClose={onClose} action={{ label: 'Save', doing, act }}>
        <p class="muted">The files and the conversation, as they are now. A manual save never expires.</p>
        <Field label="Name (optional)" value={slot} onChange={setSlot} />
        <Field label="Note (optional)" value={message} onChange={setMessage} />
      </Dialog>
    )
  );
}

export function NameDialog({ save, onClose }: { save: Save; onClose(): void }): VNode {
  const [[slot, setSlot], [told, take], doing] = [useState(save.slot ?? ''), useOutcome(onClose), useDoing()];
  const act = () => ask('name', { save: save.id, slot: slot.trim() }).then(take);
  return (
    told ?? (
      <Dialog
        title="Name this save"
        onClose={onClose}
        action={{ label: 'Name it', doing, act: slot.trim() ? act : undefined }}
      >
        <p class="muted">A save with a name never expires, and loads by that name.</p>
        <Field label="Name" value={slot} onChange={setSlot} />
      </Dialog>
    )
  );
}

export function ExportDialog({ save, onClose }: { save: Save; onClose(): void }): VNode {
  const [[full, setFull], [isDone, setIsDone], doing] = [useState(false), useState(false), useDoing()];
  const answer = useAnswer('travel', { save: save.id, full });
  const fileName = `${save.slot?.replace(/[^\p{L}\p{N}.-]/gu, '_') ?? shortId(save.id)}.qsave`;
  const act = () => download({ what: 'export', save: save.id, full }, fileName).then(() => setIsDone(true));
  if (isDone)
    return (
      <Dialog title="Exported" onClose={onClose}>
        <p>
          It is among your downloads. On the other machine, in {full ? 'an empty folder' : 'a clone of the project'}:
        </p>
        <Copyable text={shellCommand('quicksave', 'load', fileName)} />
      </Dialog>
    );
  return (
    <Dialog title="Export to a file" onClose={onClose} action={{ label: 'Download', doing, act: answer.value && act }}>
      <label class="option">
        <input type="checkbox" checked={full} onChange={() => setFull(!full)} /> Carry the whole git history, so that it
        loads into an empty folder
      </label>
      <Answered answer={answer}>
        {(preview) => (
          <>
            <p class="muted">
              Secrets are redacted in {count(preview.redactions, 'place')}. The file is not encrypted.
            </p>
            <Withheld preview={preview} />
          </>
        )}
      </Answered>
    </Dialog>
  );
}

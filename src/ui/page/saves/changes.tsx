import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { FileDiff } from '../../../model/bucket.js';
import type { Save } from '../../../model/save.js';
import { count, shortId } from '../../../model/text.js';
import { DiffSummary, Patch } from '../../../views/diff.js';
import { Empty } from '../../../views/parts.js';
import { useAnswer } from '../api.js';
import { Answered, InParts } from '../controls.js';
import { hrefOf } from '../route.js';

const OPEN_AT_FIRST = { files: 8, characters: 30_000 };

/** A patch is highlighted only once it is opened. */
function File({ file, index }: { file: FileDiff; index: number }): VNode {
  const [isOpen, setIsOpen] = useState(
    index < OPEN_AT_FIRST.files && (file.patch?.length ?? 0) < OPEN_AT_FIRST.characters,
  );
  return (
    <details class="file" open={isOpen} onToggle={({ currentTarget }) => setIsOpen(currentTarget.open)}>
      <DiffSummary file={file} />
      {isOpen && <Patch file={file} />}
    </details>
  );
}

export function Changes({ save, against, onPick }: { save: Save; against: string | undefined; onPick(): void }): VNode {
  const answer = useAnswer('changes', { save: save.id, against: against === 'commit' ? null : against });
  const link = (other: string | undefined, label: string): VNode => (
    <a href={hrefOf({ view: 'saves', item: save.id, tab: 'changes', against: other })}>{label}</a>
  );
  const base = save.workspace?.commit ? 'its commit' : 'an empty folder';
  const older = answer.value?.against;
  const olderName = older ? `${against ? 'save' : 'the save before it,'} ${shortId(older)}` : base;
  return (
    <>
      <div class="toolbar">
        <p class="grow">{answer.value && `${count(answer.value.files.length, 'file')} changed from ${olderName}`}</p>
        {against && link(undefined, 'The save before it')}
        {older && link('commit', `From ${base}`)}
        <button type="button" onClick={onPick}>
          Compare with…
        </button>
      </div>
      <Answered answer={answer}>
        {({ files }) =>
          files.length === 0 ? (
            <Empty title="The files are the same">
              Ignored files are not compared. Compare it with another save to see what the work has changed.
            </Empty>
          ) : (
            <InParts items={files} size={100}>
              {(part) => part.map((file, index) => <File key={file.path} file={file} index={index} />)}
            </InParts>
          )
        }
      </Answered>
    </>
  );
}

import { parsePatch, type StructuredPatchHunk } from 'diff';
import type { VNode } from 'preact';
import type { FileDiff } from '../model/bucket.js';
import type { FileChange } from '../model/save.js';
import { highlighted } from './highlight.js';
import { Tag } from './parts.js';

const MOST_LINES = 3000;
const TONES = { added: 'good', modified: 'warn', deleted: 'bad' } as const;
const KINDS: Record<string, string> = { '+': 'added', '-': 'removed', ' ': 'same' };

/** From the first hunk, since a file's name may hold anything, even what looks like more of a patch. */
const hunksOf = (patch: string): string => {
  const start = patch.search(/^@@ -\d+,\d+ \+\d+,\d+ @@$/m);
  return start === -1 ? '' : patch.slice(start);
};

function rowsOf({ oldStart, newStart, lines }: StructuredPatchHunk, language: string, room: number): VNode[] {
  let [older, newer] = [oldStart, newStart];
  return lines.slice(0, room).map((line, index) => {
    const [sign = ' ', code] = [line[0], line.slice(1)];
    const kind = KINDS[sign];
    const html = kind && highlighted(code, language);
    return (
      <tr key={index} class={kind ?? 'muted'}>
        <td class="number">{kind && sign !== '+' && older++}</td>
        <td class="number">{kind && sign !== '-' && newer++}</td>
        <td class="sign">{sign}</td>
        {html ? <td dangerouslySetInnerHTML={{ __html: html }} /> : <td>{code}</td>}
      </tr>
    );
  });
}

function parsed(patch: string): StructuredPatchHunk[] | null {
  try {
    return parsePatch(hunksOf(patch))[0]?.hunks ?? [];
  } catch {
    return null;
  }
}

export function Patch({ file: { path, patch } }: { file: FileDiff }): VNode {
  if (patch === null) return <p class="muted aside">Not shown: it is binary, very large, or withheld.</p>;
  const hunks = parsed(patch);
  if (!hunks) return <pre>{patch}</pre>;
  if (hunks.length === 0) return <p class="muted aside">{/^old mode.*\n.*/.exec(patch)?.[0] ?? 'It is empty.'}</p>;
  let room = MOST_LINES;
  const bodies = hunks.map((hunk) => {
    const rows = rowsOf(hunk, path.split('.').at(-1) ?? '', Math.max(room, 0));
    room -= hunk.lines.length;
    return rows.length > 0 && <tbody key={hunk.newStart}>{rows}</tbody>;
  });
  return (
    <>
      <table class="patch">{bodies}</table>
      {room < 0 && <p class="muted aside">{-room} more lines are not shown.</p>}
    </>
  );
}

export function ChangeLine({ path, change }: FileChange): VNode {
  return (
    <>
      <Tag tone={TONES[change]}>{change}</Tag> <code>{path}</code>
    </>
  );
}

export function DiffSummary({ file }: { file: FileDiff }): VNode {
  const hunks = hunksOf(file.patch ?? '');
  const [added, removed] = [/^\+/gm, /^-/gm].map((sign) => hunks.match(sign)?.length);
  return (
    <summary>
      <ChangeLine {...file} />
      <span class="counts">
        {added && <span class="good">+{added}</span>} {removed && <span class="bad">−{removed}</span>}
      </span>
    </summary>
  );
}

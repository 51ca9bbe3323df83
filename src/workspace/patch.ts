import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { MIB } from '../model/limits.js';
import type { Objects } from '../model/storage.js';
import type { Content } from './manifest.js';

const MAX_PATCH_BYTES = 2 * MIB;
const MAX_EDITED_LINES = 5000;

function textOf(content: Content | null, objects: Objects): string | null {
  if (content === null || content.type === 'folder') return '';
  if (content.size > MAX_PATCH_BYTES) return null;
  const bytes = objects.readAll(content.object);
  return bytes.includes(0) ? null : bytes.toString();
}

export function patchOf(path: string, before: Content | null, after: Content | null, objects: Objects): string | null {
  const [old, current] = [textOf(before, objects), textOf(after, objects)];
  if (old === null || current === null) return null;
  const modes = before?.type === 'file' && after?.type === 'file' && before.mode !== after.mode;
  const modeLines = modes ? `old mode ${before.mode.toString(8)}\nnew mode ${after.mode.toString(8)}\n` : '';
  // Whole-file additions and deletions are cheap however long they are.
  const options = {
    context: 3,
    headerOptions: FILE_HEADERS_ONLY,
    maxEditLength: old && current ? MAX_EDITED_LINES : Infinity,
  };
  const patch = createTwoFilesPatch(
    before ? `a/${path}` : '/dev/null',
    after ? `b/${path}` : '/dev/null',
    old,
    current,
    undefined,
    undefined,
    options,
  );
  return patch === undefined ? null : modeLines + patch;
}

// Gemini CLI has no hook after a compaction. But it compacts between a hook and the request that the hook adds to,
// so one that is foreseen is briefed in the very next request, and any other at the next hook.
import { closeSync, existsSync, fstatSync, openSync, readFileSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { AFTER_COMPACTION, type CompactionWatch, type HookEvent, OUR_TEXT } from '../../model/hook.js';
import { PROJECT_SETTINGS, SUMMARY_TAKEN, userSettingsFile } from './layout.js';

const WINDOW_TOKENS = 1_048_576;
const DEFAULT_THRESHOLD = 0.5;
const FIRST_LOOK_BYTES = 256 * 1024;
const MOST_BYTES = 16 * 1024 * 1024;

/** A pattern does for this one number, and spares the hook a parser of JSON with comments. */
function thresholdFor(folder: string): number {
  const given = [join(folder, PROJECT_SETTINGS), userSettingsFile()]
    .map((path) => (existsSync(path) ? readFileSync(path, 'utf8') : ''))
    .map((text) => /^(?!\s*\/\/).*"compressionThreshold"\s*:\s*([\d.e-]+)/m.exec(text)?.[1])
    .find(Boolean);
  return given === undefined ? DEFAULT_THRESHOLD : Number(given);
}

function textSince(path: string, offset: number | undefined): { text: string; size: number } {
  const fd = openSync(path, 'r');
  try {
    const { size } = fstatSync(fd);
    const bytes = Buffer.allocUnsafe(
      Math.min(size, offset === undefined ? FIRST_LOOK_BYTES : MOST_BYTES, Math.abs(size - (offset ?? 0))),
    );
    return { text: bytes.toString('latin1', 0, readSync(fd, bytes, 0, bytes.length, size - bytes.length)), size };
  } finally {
    closeSync(fd);
  }
}

export function watchCompaction(
  { session }: HookEvent,
  last: CompactionWatch | null,
): CompactionWatch & { isBriefDue: boolean } {
  if (!existsSync(session.transcript)) return { offset: 0, isForeseen: false, isBriefDue: false };
  const { text, size } = textSince(session.transcript, last?.offset);
  const compactedAt = text.lastIndexOf(`[{"text":"${SUMMARY_TAKEN}"}]}`);
  const since = text.slice(Math.max(compactedAt, 0));
  // What came before the first look is covered by the brief of the session's start.
  const isUnbriefed = last !== null && compactedAt !== -1 && !since.includes(`${OUR_TEXT} ${AFTER_COMPACTION}`);
  const wasForeseen = compactedAt === -1 && last?.isForeseen === true;
  const tokens = Number([...since.matchAll(/"tokens":\{"input":(\d+)/g)].at(-1)?.[1] ?? 0);
  const isNear = tokens > 0 && tokens >= thresholdFor(process.cwd()) * WINDOW_TOKENS;
  return { offset: size, isForeseen: wasForeseen || isNear, isBriefDue: isUnbriefed || (isNear && !wasForeseen) };
}

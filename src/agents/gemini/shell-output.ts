// The shell tool says how a command ended in lines after its output.
import type { CallEnd } from '../../model/hook.js';

const WRAPPER = /^<untrusted_context( [^>]*)?>\n|\n<\/untrusted_context>\s*$/g;
const CUT_SHORT = /^Command was (automatically )?cancelled/;
const TRAILER = /(?:\nExit Code: (\d+))?(\nSignal: \w+)?(?:\nBackground PIDs: [\d, ]+)?(?:\nProcess Group PGID: \d+)?$/;
const TRAILER_LENGTH = 2000;

export function unwrapped(text: string): string {
  return text.replace(WRAPPER, '');
}

export function shellEnding(whole: string): Pick<CallEnd, 'outcome' | 'exitCode' | 'output'> {
  const text = unwrapped(whole);
  if (text.startsWith('Command moved to background')) return { outcome: 'running', exitCode: null, output: text };
  const [, code, signal] = TRAILER.exec(text.slice(-TRAILER_LENGTH)) ?? [];
  const exitCode = Number(code) || null;
  const outcome = CUT_SHORT.test(text) || signal ? 'unknown' : exitCode ? 'failed' : 'succeeded';
  return { outcome, exitCode, output: text.replace(/^Output: /, '').replace(/\nProcess Group PGID: \d+$/, '') };
}

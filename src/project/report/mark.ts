import { statSync } from 'node:fs';
import { REPORT_MARK } from '../../model/run.js';
import { readBlocks } from '../../store/blocks.js';

export function isReport(file: string): boolean {
  const [start] = statSync(file, { throwIfNoEntry: false })?.isFile() ? readBlocks(file, 1024) : [];
  return start?.includes(REPORT_MARK) ?? false;
}

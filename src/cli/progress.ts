import type { Progress } from '../model/save.js';

const QUIET_MS = 400;
const REDRAW_MS = 80;
const BAR_WIDTH = 24;
const CLEAR_LINE = '\r\x1b[2K';

/** A bar for long work, on a terminal only. It draws when told, since a timer would not fire during hashing. */
export class ProgressBar {
  private nextDrawAt = Date.now() + QUIET_MS;
  private isShowing = false;
  private frame = 0;

  constructor(private readonly stream: NodeJS.WriteStream) {}

  readonly update = ({ task, done, total }: Progress): void => {
    if (!this.stream.isTTY || Date.now() < this.nextDrawAt) return;
    this.nextDrawAt = Date.now() + REDRAW_MS;
    const share = total ? Math.min(done / total, 1) : null;
    const bar =
      share === null ? `${' '.repeat(this.frame++ % (BAR_WIDTH - 2))}===` : '='.repeat(Math.round(share * BAR_WIDTH));
    const text = `[${bar.padEnd(BAR_WIDTH)}] ${share === null ? '' : `${Math.floor(share * 100)}% `}${task}`;
    this.stream.write(CLEAR_LINE + text.slice(0, (this.stream.columns || 80) - 1));
    this.isShowing = true;
  };

  clear(): void {
    if (this.isShowing) this.stream.write(CLEAR_LINE);
    this.isShowing = false;
  }
}

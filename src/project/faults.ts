// The last failure of a hook. It is kept outside the database, which may be what failed.
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf, systemCode } from '../model/errors.js';
import { clip } from '../model/text.js';
import { readCache } from '../store/cache-file.js';
import { machineFolder } from '../store/machine-folder.js';
import { liveFolder } from './location.js';

export interface HookFailure {
  at: string;
  event: string;
  code: string;
  message: string;
  hint: string;
  /** How many hooks have failed like this since the last that saved. */
  count: number;
  /** When a save next worked. */
  recoveredAt: string | null;
}

type Stored = HookFailure & { isTold: boolean };

/** The file keeps this size and is written in place, which works on a full disk. */
const FILE_BYTES = 4096;

export class Faults {
  constructor(private readonly root: string) {}

  last(): HookFailure | null {
    const stored = this.read();
    if (!stored) return null;
    const { isTold: _, ...failure } = stored;
    return failure;
  }

  /** Sets space aside while there is some. */
  prepare(): void {
    if (!existsSync(this.nearStore())) this.writeTo(this.nearStore(), null);
  }

  /** Gives the failure if it could be written nowhere. */
  record(event: string, error: unknown): HookFailure | null {
    const { hint = 'Run `quicksave doctor`.' } = error as { hint?: string };
    const [code, last] = [systemCode(error) ?? 'internal', this.read()];
    const same = last?.code === code && last.recoveredAt === null ? last : null;
    const described = { code, message: clip(messageOf(error), 800), hint: clip(hint, 400) };
    const failure = {
      at: new Date().toISOString(),
      event,
      ...described,
      count: (same?.count ?? 0) + 1,
      recoveredAt: null,
    };
    return this.write({ ...failure, isTold: same?.isTold ?? false }) ? null : failure;
  }

  /** The failure that the user has not heard of yet. They are told only once. */
  takeUntold(): HookFailure | null {
    const last = this.read();
    return last && !last.isTold && this.write({ ...last, isTold: true }) ? last : null;
  }

  noteRecovery(): void {
    const last = this.read();
    if (last?.recoveredAt === null) this.write({ ...last, recoveredAt: new Date().toISOString() });
  }

  forget(): void {
    rmSync(this.onMachine(), { force: true });
  }

  private nearStore(): string {
    return join(liveFolder(this.root), 'fault');
  }

  private onMachine(): string {
    return join(machineFolder(), 'faults', this.root.replace(/[^\w.-]/g, '-').slice(-200));
  }

  /** The second place is for when the store's folder cannot be used at all. */
  private inEachPlace<Result>(use: (path: string) => Result): (() => Result | null)[] {
    return [() => this.nearStore(), () => this.onMachine()].map((place) => () => {
      try {
        return use(place());
      } catch {
        return null;
      }
    });
  }

  private read(): Stored | null {
    const found = this.inEachPlace((path) => readCache<Stored>(path)).flatMap((read) => read() ?? []);
    return found.sort((a, b) => b.at.localeCompare(a.at))[0] ?? null;
  }

  private write(failure: Stored): boolean {
    return this.inEachPlace((path) => this.writeTo(path, failure)).some((write) => write());
  }

  private writeTo(path: string, failure: Stored | null): true {
    const bytes = Buffer.alloc(FILE_BYTES, ' ');
    bytes.write(JSON.stringify(failure));
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(path, bytes, { flag: existsSync(path) ? 'r+' : 'w', mode: 0o600 });
    return true;
  }
}

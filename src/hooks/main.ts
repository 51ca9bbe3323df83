// `quicksave hook AGENT EVENT`. Whatever goes wrong, it ends in time and lets the agent go on.

import { writeFileSync, writeSync } from 'node:fs';
import { HOOK_DIALECTS } from '../agents/hook-registry.js';
import { messageOf, QuicksaveError } from '../model/errors.js';
import {
  HOOK_DEADLINE_MS,
  type HookDialect,
  type HookEvent,
  type HookReply,
  outOfTime,
  PROBE_VARIABLE,
  tellUser,
} from '../model/hook.js';
import { Faults, type HookFailure } from '../project/faults.js';
import { liveFolder } from '../project/location.js';
import { Presence } from '../sessions/presence.js';
import { exitNow, readInput } from './input.js';
import { projectFor } from './project-for.js';
import { loadStoreWork, onEvent } from './quick.js';

function readEvent(dialect: HookDialect, input: string, name: string): HookEvent | null {
  try {
    return dialect.read(input, name);
  } catch (error) {
    const message = `The hook's input ${input.trim() === '' ? 'was empty' : `could not be read (${error instanceof SyntaxError ? 'it is not JSON' : messageOf(error)})`}.`;
    throw new QuicksaveError('bad-argument', message, 'If it happens again, run `quicksave doctor`.');
  }
}

class Hook {
  private readonly reply: HookReply = {};
  private faults: Faults | null | undefined;
  private unrecorded: HookFailure | null = null;
  private hasFailed = false;
  private type: HookEvent['type'] | undefined;

  constructor(
    private readonly dialect: HookDialect,
    private name: string,
  ) {}

  async run(): Promise<void> {
    const event = readEvent(this.dialect, await readInput(), this.name);
    this.name = event?.name ?? this.name;
    this.type = event?.type;
    const root = event && projectFor(this.dialect, event.folder);
    this.faults = root ? new Faults(root) : null;
    if (!event || !root || !this.faults) return;
    const probe = process.env[PROBE_VARIABLE];
    if (probe) return writeFileSync(probe, await (await loadStoreWork()).probeStore(root).then(() => 'ok', messageOf));

    const attempt = async (step: () => unknown): Promise<void> => {
      try {
        await step();
      } catch (error) {
        this.fail(error);
      }
    };
    const presence = new Presence(liveFolder(root));
    await onEvent({ root, event, presence, faults: this.faults, reply: this.reply, attempt }, this.dialect);
  }

  /** Only the first fault of a run is recorded, since the rest tend to follow from it. */
  fail(error: unknown): void {
    if (process.env.QUICKSAVE_DEBUG) console.error(error);
    if (this.hasFailed) return;
    this.hasFailed = true;
    if (this.faults === undefined) {
      const root = projectFor(this.dialect, process.cwd());
      this.faults = root === null ? null : new Faults(root);
    }
    this.unrecorded = this.faults?.record(this.name, error) ?? null;
  }

  finish(): void {
    const audience = this.dialect.audience(this.name);
    if (audience === 'nobody' || process.env[PROBE_VARIABLE]) return;
    const isAroundCall = this.type === 'before-call' || this.type === 'after-calls';
    const untold = isAroundCall && !this.hasFailed ? null : this.faults?.takeUntold();
    // With nowhere to note that the user has been told, it is said only as a session starts or a prompt arrives.
    const failure = untold ?? (this.type === 'session-start' || this.type === 'prompt' ? this.unrecorded : null);
    const reply = { ...this.reply };
    if (failure)
      tellUser(
        reply,
        `Quicksave's ${failure.event} hook failed, so some work may not be saved. ${failure.message} ${failure.hint}`,
      );
    if (reply.toUser || reply.toModel || reply.ask) writeSync(1, this.dialect.write(reply, this.name));
  }
}

function runHook([agent, name = '']: readonly string[]): void {
  const dialect = HOOK_DIALECTS.find((known) => known.agent === agent);
  if (!dialect) return void console.error('This command is for agents to call. `quicksave init` sets that up.');
  const hook = new Hook(dialect, name);
  const finish = (...errors: unknown[]): void => {
    try {
      for (const error of errors) hook.fail(error);
      hook.finish();
    } catch {
      // There is nobody left to tell.
    }
  };
  const abandon = (error: unknown): void => {
    finish(error);
    exitNow();
  };
  const deadline = setTimeout(() => abandon(outOfTime()), HOOK_DEADLINE_MS - 500 - process.uptime() * 1000);
  process.on('uncaughtException', abandon);
  // Only on a natural exit does the SQLite driver close its connections, and so fold the log into the database.
  void hook
    .run()
    .then(() => finish(), finish)
    .then(() => clearTimeout(deadline));
}

runHook(process.argv.slice(3));

// The relay: a process outside an agent's sandbox that serves one shell call inside it. Whatever it is sent may be hostile.
import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Fields, listOf } from '../../agents/records.js';
import { notStarted, type OnOutput } from '../../effects/run-command.js';
import { messageOf, QuicksaveError } from '../../model/errors.js';
import { hasPendingLoad } from '../../saves/apply-load.js';
import { Presence } from '../../sessions/presence.js';
import { isRunning } from '../../store/processes.js';
import { runOnceOn } from '../effects.js';
import { liveFolder } from '../location.js';
import { projectOn } from '../project.js';
import { ProjectSite } from '../project-site.js';
import { limitsFromEnvironment } from '../settings.js';
import { Mailbox, outputIn, outputMessage, POLL_MS, POLLS_A_SIGN, repliesPath } from './mailbox.js';
import { OPERATIONS } from './operations.js';
import { sandboxed } from './refusal.js';
import { REPLIES_FD, REQUESTS_FD, type RelayJob } from './start.js';

/** A caller that has been silent for this many polls has been killed. */
const PATIENCE_POLLS = 5000 / POLL_MS;

/** One request, until it is answered. */
class Exchange {
  silentPolls = 0;
  /** Set while the caller runs the command of a `once`. It is given null if the caller has gone. */
  hear: ((message: Fields | null) => void) | null = null;

  constructor(
    private readonly root: string,
    private readonly send: (message: Fields) => void,
  ) {}

  async answer(request: Fields): Promise<void> {
    try {
      this.send({ result: (await this.perform(request)) ?? null });
    } catch (error) {
      const fault = { code: 'write-failed', hint: 'Run `quicksave doctor` outside the sandbox.', paths: [] };
      const { code, hint, paths } = error instanceof QuicksaveError ? error : fault;
      this.send({ error: { code, message: messageOf(error), hint, paths } });
    }
  }

  private async perform({ operation, folder, args }: Fields): Promise<unknown> {
    const [first, second] = listOf(args);
    const served = OPERATIONS.get(String(operation));
    if (!served && operation !== 'effects.runOnce') throw sandboxed('this command is not one that works from there');
    const options = {
      limits: { ...limitsFromEnvironment(), isForSandbox: true },
      onNotice: (notice: string) => this.send({ notice }),
      // No timer fires while files are being hashed.
      onProgress: () => this.send({}),
    };
    // As a hook does, it leaves a killed load for the user to finish.
    const site = new ProjectSite(String(folder), options, { isHook: true });
    try {
      if (site.root !== this.root) throw sandboxed(`only ${this.root} can be reached from there`);
      if (await site.run('read', async () => site.openedStore() && hasPendingLoad(site)))
        throw sandboxed('an interrupted load is waiting for `quicksave status` to finish it');
      return await (served ? served(projectOn(site), first, second) : this.once(site, String(first), second));
    } finally {
      site.close();
    }
  }

  private once(site: ProjectSite, key: string, argv: unknown): Promise<unknown> {
    // On a first run the caller has the output already.
    const onOutput: OnOutput = (stream, bytes) => this.hear ?? this.send(outputMessage(stream, bytes));
    return runOnceOn(site, key, listOf(argv).map(String), { onOutput }, (record, variables) =>
      this.runInSandbox(record, variables),
    );
  }

  private runInSandbox(record: OnOutput, variables: Record<string, string>): Promise<number> {
    return new Promise((resolve, reject) => {
      this.hear = (message) => {
        const output = message && outputIn(message);
        if (output) record(...output);
        else if (!message)
          reject(new QuicksaveError('in-doubt', 'The command fell silent.', 'See `quicksave effects`.'));
        else if (Number.isInteger(message.exitCode)) resolve(Number(message.exitCode));
        else if (message.failure !== undefined) reject(notStarted(String(message.failure)));
      };
      this.send({ run: variables });
    });
  }
}

/** Returns once the call is over and no caller is waiting. Work for one that has gone may be left running. */
export async function serveRelay({ root, session, callId, requests }: RelayJob): Promise<void> {
  const [mailbox, presence] = [new Mailbox(REQUESTS_FD, REPLIES_FD), new Presence(liveFolder(root))];
  const open = new Map<unknown, Exchange>();
  const isCallOpen = (): boolean => presence.isCallOpen(session, callId) && isRunning(session.pid ?? process.pid);
  const take = (message: Fields): void => {
    const { id, operation } = message;
    const known = open.get(id);
    if (known) {
      known.silentPolls = 0;
      known.hear?.(message);
    } else if (operation !== undefined) {
      const exchange = new Exchange(root, (reply) => mailbox.send({ id, ...reply }));
      open.set(id, exchange);
      void exchange.answer(message).finally(() => open.get(id) === exchange && open.delete(id));
    }
  };
  try {
    for (let poll = 0; open.size > 0 || isCallOpen(); poll++) {
      for (const message of mailbox.receive()) take(message);
      for (const [id, exchange] of open) {
        if (poll % POLLS_A_SIGN === 0) mailbox.send({ id });
        if (++exchange.silentPolls < PATIENCE_POLLS) continue;
        open.delete(id);
        exchange.hear?.(null);
      }
      await sleep(POLL_MS);
    }
  } finally {
    for (const path of [repliesPath(root, callId), requests]) rmSync(path, { force: true });
  }
}

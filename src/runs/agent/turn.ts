// Runs one turn of an agent with nobody at the keyboard.
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { noUsage } from '../../agents/turn-log.js';
import type { AgentAdapter } from '../../model/agent.js';
import { messageOf, systemCode } from '../../model/errors.js';
import type {
  Denial,
  Heard,
  Permissions,
  Traits,
  TurnProgress,
  TurnRequest,
  TurnResult,
} from '../../model/headless.js';
import { wordsOf } from '../../model/text.js';
import type { ModelRequest, Turn } from '../../model/turn.js';
import { usageIn } from '../../sessions/spend/requests.js';
import { ownEnvironment } from './environment.js';
import { isLimit, isOutage, liftsAt } from './limits.js';
import { Meter, requestsSince, turnsSince } from './meter.js';
import { Output } from './output.js';
import { startMarked, stopMarked } from './processes.js';

const TICK_MS = 100;
const TICKS_A_READING = 10;
/** A shorter trouble is a hiccup, or the last words of an agent that is about to exit. */
const READINGS_OF_A_RETRY = 4;
/** For the last of the output. A process that got away may hold the pipes open for ever. */
const DRAIN_MS = 2000;
const MAX_MESSAGE_LENGTH = 600;
/** How a sandbox, or a tool that was taken away, shows in a call that no transcript marks as denied. */
const REFUSED =
  /<\/sandbox_violations>|read-only file system|operation not permitted|tool \S+ not found|unavailable tool/i;
const OFF_LIMITS = /<\/sandbox_violations>\s*$/;

export interface TurnOptions {
  marker: string;
  /** Added to the user's own environment. */
  env: Record<string, string>;
  signal: AbortSignal;
  watchdogMs: number;
  onProgress(progress: TurnProgress): void;
  /** Hears when the agent starts to retry a limit or an outage by itself, and with null when it has got through. */
  onRetrying?(trouble: Pick<TurnResult, 'ending' | 'message'> | null): void;
}

/** How the program came to an end. */
type Stop = { by: 'caller' } | { by: 'watchdog' | 'itself'; fault: string | null };
type Verdict = Pick<TurnResult, 'ending' | 'message' | 'retryAtMs'>;

export async function traitsOf(agent: AgentAdapter, permissions: Permissions): Promise<Traits> {
  return (await agent.headless()).traits(permissions);
}

/** None if the session is not on this machine. */
export function sessionRequests(agent: AgentAdapter, sessionId: string): ModelRequest[] {
  return new Meter(agent, sessionId).read();
}

/** Agents take a prompt that begins with one of these for a command. */
const asPlainText = (prompt: string): string => (/^\s*[/!?@$]/.test(prompt) ? `Your task:\n${prompt}` : prompt);

function verdictOn(stop: Stop, { trouble, isFinished, retryAtMs }: Heard): Verdict {
  const ended = (ending: Verdict['ending'], message: string): Verdict => ({
    ending,
    message: wordsOf(message, MAX_MESSAGE_LENGTH),
    retryAtMs: ending === 'limit' ? (retryAtMs ?? liftsAt(message, Date.now())) : null,
  });
  if (stop.by === 'caller') return ended('aborted', 'It was stopped.');
  if (trouble?.isOverBudget) return ended('budget', trouble.message);
  if (trouble && isLimit(trouble)) return ended('limit', trouble.message);
  if (trouble && isOutage(trouble)) return ended('outage', trouble.message);
  if (stop.by === 'watchdog')
    return ended('silent', [stop.fault, trouble?.message].filter(Boolean).join(' Its last error: '));
  const fault = trouble?.message ?? stop.fault ?? (isFinished ? null : 'It ended before the model had answered.');
  return fault === null ? ended('finished', '') : ended('error', fault);
}

function denialsIn(turns: readonly Turn[], { denials = [] }: Heard): Denial[] {
  const refused = turns
    .flatMap(({ toolCalls }) => toolCalls)
    .filter(({ denied, status, output = '' }) => denied || (status === 'failed' ? REFUSED : OFF_LIMITS).test(output));
  return [...new Map([...denials, ...refused].map((call) => [call.id, call])).values()];
}

async function runIn(
  scratch: string,
  agent: AgentAdapter,
  request: TurnRequest,
  options: TurnOptions,
): Promise<TurnResult> {
  const { marker, signal, watchdogMs } = options;
  const headless = await agent.headless();
  const [{ argv, env }, read] = [headless.launch(request, scratch), headless.listen(request)];
  let meter = request.resume === null ? null : new Meter(agent, request.resume);
  let before = usageIn(meter?.read() ?? []);
  let progress: TurnProgress = { session: null, requests: [], reportedUsd: null };
  if (signal.aborted) return { ...progress, reply: '', turns: [], denials: [], ...verdictOn({ by: 'caller' }, {}) };

  const startedAt = new Date().toISOString();
  const child = startMarked(argv, { cwd: request.root, env: { ...ownEnvironment(), ...options.env, ...env }, marker });
  const output = new Output(child, read, headless.retryIn);
  const closed = new Promise((done) => child.on('close', done));
  let exit = null as { fault(): string | null } | null;
  child.on('error', (error) => {
    const cause =
      systemCode(error) === 'ENOENT'
        ? `\`${argv[0]}\` is not on the PATH. Install it, or choose another agent.`
        : messageOf(error);
    exit = { fault: () => `${agent.title} could not be started: ${cause}` };
  });
  child.on('exit', (code, killedBy) => {
    const how = killedBy ? `was ended by ${killedBy}` : `exited with code ${code}`;
    exit = { fault: () => (code === 0 ? null : `${agent.title} ${how}. ${output.complaint()}`) };
  });
  // A program that fails early never reads it, and says why itself.
  child.stdin.on('error', () => {}).end(asPlainText(request.prompt));

  const measure = (): void => {
    const { session = null, reportedUsd = null } = output.heard;
    if (session === null) return;
    if (meter?.id !== session) [meter, before] = [new Meter(agent, session), noUsage()];
    const now = { session, requests: requestsSince(before, meter.read()), reportedUsd };
    if (isDeepStrictEqual(now, progress)) return;
    progress = now;
    options.onProgress(now);
  };

  let troubledReadings = 0;
  const heedRetries = (): void => {
    const verdict = verdictOn({ by: 'itself', fault: null }, output.lastWords());
    const isTroubled = verdict.ending === 'limit' || verdict.ending === 'outage';
    if (!isTroubled && troubledReadings >= READINGS_OF_A_RETRY) options.onRetrying?.(null);
    troubledReadings = isTroubled ? troubledReadings + 1 : 0;
    if (troubledReadings === READINGS_OF_A_RETRY) options.onRetrying?.(verdict);
  };

  /** Silence is counted in ticks, so that a sleeping laptop is not taken for it. */
  const watch = async (): Promise<Stop['by']> => {
    for (let [tick, quietMs, signs] = [1, 0, 0]; !exit; tick++) {
      if (signal.aborted) return 'caller';
      const isOverdue = quietMs >= watchdogMs;
      if (isOverdue || tick % TICKS_A_READING === 0 || (output.heard.session ?? null) !== progress.session) measure();
      if (tick % TICKS_A_READING === 0) heedRetries();
      const signsNow = output.bytes + (meter?.bytesRead ?? 0);
      // Codex prints as it retries, and does so for ever.
      if (signsNow !== signs && troubledReadings < READINGS_OF_A_RETRY) [signs, quietMs] = [signsNow, 0];
      else if (isOverdue) return 'watchdog';
      await sleep(TICK_MS);
      quietMs += TICK_MS;
    }
    return 'itself';
  };

  let by: Stop['by'];
  let lastWords: Heard;
  try {
    by = await watch();
    lastWords = output.lastWords();
  } finally {
    await stopMarked(marker, child.pid);
    await Promise.race([closed, sleep(DRAIN_MS, null, { ref: false })]);
    for (const stream of [child.stdin, child.stdout, child.stderr]) stream.destroy();
  }
  measure();
  const silence = `${agent.title} gave no sign of life for ${watchdogMs / 1000} s.`;
  // What it says on being stopped is no cause of anything.
  const verdict =
    by === 'itself'
      ? verdictOn({ by, fault: exit?.fault() ?? null }, output.heard)
      : verdictOn({ by, fault: silence }, lastWords);
  const turns = progress.session === null ? [] : turnsSince(agent, progress.session, startedAt);
  return { ...progress, reply: output.heard.reply ?? '', turns, denials: denialsIn(turns, output.heard), ...verdict };
}

/** However it ends, no process that carries the marker is left. */
export async function takeTurn(agent: AgentAdapter, request: TurnRequest, options: TurnOptions): Promise<TurnResult> {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'quicksave-turn-')));
  try {
    return await runIn(scratch, agent, request, options);
  } finally {
    rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
  }
}

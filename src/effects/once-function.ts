// `once` for a function of the caller's. What it returns is kept as the output of a command is.
import { InDoubtError, messageOf, QuicksaveError } from '../model/errors.js';
import type { AsJson } from '../model/json.js';
import { shortId } from '../model/text.js';
import type { CallOptions } from '../store/call.js';
import { countingApart, describePause, isPause, passOver, wasPausedMidway, watchingStart } from './graph-pauses.js';
import { fingerprintOfFunction, intentOfKey } from './keys.js';
import type { Action, OnceOptions, OnceResult } from './once.js';

export interface OnceFunctionOptions extends Pick<CallOptions, 'signal'> {
  /** Shown in the ledger. The default is the key. */
  description?: string;
  /** Says that an error proves that nothing took effect, so that the key is free again. */
  isHarmless?(error: unknown): boolean | PromiseLike<boolean>;
}

/** `fence` is set where an authority decides the key, and rises with each claim of it. */
export type OnceFunction<Result> = (context: { key: string; fence: number | null }) => Result | PromiseLike<Result>;

interface Kept {
  result?: unknown;
}

/** As a command that timed out has it. The request may still have arrived. */
const STOPPED = 124;
const isStop = (error: unknown): boolean => /^(Abort|Timeout)Error$/.test((error as Error | null)?.name ?? '');

function noResult({ key }: { key: string | null }, cause: string): QuicksaveError {
  const hint = 'It will not run again. Catch this to go on without its result.';
  return new QuicksaveError('no-result', `The function for "${key}" has run, but ${cause}.`, hint);
}

function pausedMidway({ effect }: InDoubtError): InDoubtError {
  const resolve = `quicksave effects resolve ${shortId(effect.id)}`;
  return new InDoubtError(
    effect,
    `The function for "${effect.key}" had awaited or started other work when it called interrupt(). It was not run again, since that work would be repeated.`,
    `Run \`${resolve} done\` to go on without the rest of it, or \`${resolve} failed\` to run it again from its start, and resume again. In the code, call interrupt() first in the function, or outside \`once\`.`,
  );
}

function resultOf(effect: OnceResult, output: string): unknown {
  if (effect.resolved) return undefined;
  if (effect.state === 'failed') {
    const hint = `It was not run again. To let it, call effects.allow, or run \`quicksave effects allow ${shortId(effect.id)}\`.`;
    throw new QuicksaveError('failed-before', `The function for "${effect.key}" threw: ${effect.result}`, hint);
  }
  if (output === '') throw noResult(effect, 'its result could not be kept, or was too large to share');
  return (JSON.parse(output) as Kept).result;
}

/** The first call, too, gives what was kept, so that a program acts the same when it is replayed. */
export async function onceFunction<Result>(
  key: string,
  act: OnceFunction<Result>,
  { description, isHarmless }: Required<Omit<OnceFunctionOptions, 'signal'>>,
  run: (action: Action, options: OnceOptions) => Promise<OnceResult>,
): Promise<AsJson<Result>> {
  const [output, errors]: [Buffer[], unknown[]] = [[], []];
  const intent = intentOfKey(key);
  const execute: Action['execute'] = async (onOutput, fence) => {
    let [kept, threwAtStart]: [Kept, boolean] = [{}, false];
    const onThrow = (isAtStart: boolean): void => {
      threwAtStart = isAtStart;
    };
    try {
      kept = { result: await countingApart(intent, () => watchingStart(() => act({ key, fence }), onThrow)) };
    } catch (error) {
      errors.push(error);
      const isFree = (isPause(error) && threwAtStart) || (await isHarmless(error));
      onOutput('stderr', Buffer.from(isPause(error) ? describePause(isFree) : messageOf(error)));
      if (isFree) return null;
      return isPause(error) || isStop(error) ? STOPPED : 1;
    }
    try {
      onOutput('stdout', Buffer.from(JSON.stringify(kept)));
    } catch (error) {
      errors.push(noResult({ key }, `its result is not JSON (${messageOf(error)})`));
    }
    return 0;
  };
  const effect = await run(
    { command: description, fingerprint: fingerprintOfFunction(intent), execute, onReplay: passOver },
    { onOutput: (stream, bytes) => stream === 'stdout' && output.push(bytes) },
  ).catch((error: unknown) => {
    throw error instanceof InDoubtError && wasPausedMidway(error.effect.result) ? pausedMidway(error) : error;
  });
  if (errors.length > 0) throw errors[0];
  return resultOf(effect, Buffer.concat(output).toString()) as AsJson<Result>;
}

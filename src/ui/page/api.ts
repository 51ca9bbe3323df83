// Asking the server, and keeping answers fresh.
import { createContext } from 'preact';
import { useContext, useEffect, useState } from 'preact/hooks';
import type { Download } from '../downloads.js';
import type { Operations } from '../operations.js';

export type Name = keyof Operations;
export type Input<Of extends Name> = Parameters<Operations[Of]>[1];
export type Output<Of extends Name> = Awaited<ReturnType<Operations[Of]>>;

export interface Failure {
  code: string;
  message: string;
  hint: string;
  paths: readonly string[];
}

const token = new URLSearchParams(location.search).get('token');

const OUT_OF_TOUCH: Failure = {
  code: 'offline',
  message: 'This page has lost touch with Quicksave.',
  hint: 'Run `quicksave ui` again, and open the address that it prints. Your saves are not affected.',
  paths: [],
};

/** It rejects with a Failure. */
async function post(name: string, input: unknown, signal?: AbortSignal): Promise<Response> {
  const request = {
    method: 'POST',
    headers: { Authorization: `Bearer ${token}` },
    body: JSON.stringify(input),
    signal,
  };
  const response = await fetch(`/api/${name}`, request).catch(() => null);
  if (response?.ok) return response;
  const body = (await response?.json().catch(() => null)) as { error: Failure } | null;
  throw (
    body?.error ??
    (response?.status === 413 ? { ...OUT_OF_TOUCH, message: 'That is over 1 MiB.', hint: 'Shorten it.' } : OUT_OF_TOUCH)
  );
}

export async function ask<Of extends Name>(name: Of, input: Input<Of>, signal?: AbortSignal): Promise<Output<Of>> {
  return ((await (await post(name, input, signal)).json()) as { result: Output<Of> }).result;
}

export async function download(request: Download, fileName: string): Promise<void> {
  const href = URL.createObjectURL(await (await post('download', request)).blob());
  Object.assign(document.createElement('a'), { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** `revision` changes with the store. `refresh` has everything read again at once. */
export const Live = createContext({ revision: '', refresh: (): void => undefined });

export type Answer<Value> = { value?: Value; failure?: Failure };

/** The last answer stays up while `freshAs` brings a newer one to the same question. */
export function useAnswer<Of extends Name>(name: Of, input: Input<Of>, freshAs: unknown = null): Answer<Output<Of>> {
  const question = JSON.stringify([name, input]);
  const [answer, setAnswer] = useState<Answer<Output<Of>> & { question?: string }>({});
  useEffect(() => {
    const stop = new AbortController();
    const take = (got: Answer<Output<Of>>): unknown => stop.signal.aborted || setAnswer({ ...got, question });
    ask(name, input, stop.signal).then(
      (value) => take({ value }),
      (failure: Failure) => take({ failure }),
    );
    return () => stop.abort();
  }, [question, freshAs]);
  return answer.question === question ? answer : {};
}

export function useLiveAnswer<Of extends Name>(name: Of, input: Input<Of>): Answer<Output<Of>> {
  return useAnswer(name, input, useContext(Live).revision);
}

export interface Doing {
  isBusy: boolean;
  failure?: Failure;
  run(work: () => Promise<unknown>): void;
}

/** For a button that changes something. */
export function useDoing(): Doing {
  const [state, setState] = useState<Omit<Doing, 'run'>>({ isBusy: false });
  const { refresh } = useContext(Live);
  const run = (work: () => Promise<unknown>): void => {
    if (state.isBusy) return;
    setState({ isBusy: true });
    void work()
      .then(
        () => setState({ isBusy: false }),
        (failure: Failure) => setState({ isBusy: false, failure }),
      )
      .finally(refresh);
  };
  return { ...state, run };
}

/** Gives a value only once it has stopped changing, as when someone pauses in typing. */
export function useSettled<Value>(value: Value): Value {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), 200);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

/** Rises every so often, while the page can be seen. */
export function useTick(everyMs: number): number {
  const [tick, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => document.hidden || setTick((last) => last + 1), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return tick;
}

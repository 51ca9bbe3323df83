// What a tool call is about to do, as far as its text tells.

export const EFFECT_KINDS = [
  'push',
  'publish',
  'deploy',
  'migration',
  'forge',
  'http',
  'message',
  'tool',
  'once',
  'custom',
] as const;

export type EffectKind = (typeof EFFECT_KINDS)[number];

/** A `git push` as it was typed. What it means depends on the repository. */
export interface PushRequest {
  /** Null where git is left to choose. */
  remote: string | null;
  refspecs: string[];
  /** Those of `--all`, `--tags`, `--mirror` and `--delete` that were given, under those names. */
  modes: string[];
  /** The commands before it in the same call that make a commit or move a ref, in a normal form. */
  after: string[];
}

/** What a file will hold when it is sent, given the commands before that in the same call. */
export interface Content {
  /** The text that they write, or where that is not known, the commands themselves. */
  texts: string[];
  /** The files that it is made from, as they are before the call. Relative to where the call starts. */
  files: string[];
}

/** One thing that a call does to the world outside the project's files. */
export interface OutsideAction {
  kind: EffectKind;
  /** The one command that does it, as written. */
  command: string;
  /** Where it lands, in a form that does not depend on how the command was spelt. */
  target: string;
  /** What is sent, likewise. */
  payload: string;
  /** Files whose content is sent too, relative to `folder`. */
  files: string[];
  /** The content of each of `files`, if the call writes any. For a push of a new commit, all that the call writes first. */
  written?: Content[];
  /** An earlier program may write `files` unseen, and no later one is seen to, so they are read again after the call. */
  isReadAgain?: boolean;
  /** Where it runs, after any `cd`: absolute, or relative to where the call starts. */
  folder: string;
  push?: PushRequest;
  /** What a success of the whole call says about this part of it. With `ran`, its own exit code is hidden. */
  ifCallSucceeds: 'done' | 'ran' | 'in-doubt';
  /** It may still be running when the call ends. */
  isDetached?: boolean;
  /** What a failure of the whole call says about this part of it. */
  ifCallFails: 'failed' | 'in-doubt' | 'done';
  /** It is code, which may fail after it has sent, so only its output can show that it did not. */
  isCode?: boolean;
  /** Exit codes with which the program says that it does not know the outcome, such as a timeout. */
  doubtfulExitCodes: number[];
}

/** A run of a known test command. */
interface CheckRun {
  /** The runner alone, such as `npm test` or `pytest`, with none of the user's arguments. */
  runner: string;
  /** False where a pipe or a later command decides the call's exit code. */
  decidesExitCode: boolean;
}

export interface ShellReading {
  actions: OutsideAction[];
  /** Set if the call may delete or overwrite work. `paths` are those that it names, relative to where it starts. */
  destroys: { command: string; paths: string[] } | null;
  check: CheckRun | null;
}

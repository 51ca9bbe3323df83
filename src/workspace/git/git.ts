import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { devNull } from 'node:os';
import { dirname } from 'node:path';
import { Readable } from 'node:stream';
import { decodeNames, nativePath } from '../../model/byte-names.js';
import { QuicksaveError, systemCode } from '../../model/errors.js';
import { isRunning } from '../../store/processes.js';

/** These say where git and its settings are. Every other GIT_ variable could point a command at the wrong repository. */
const KEPT_VARIABLES =
  /^GIT_(CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|PARAMETERS|COUNT|(KEY|VALUE)_\d+)|EXEC_PATH|LFS_SKIP_SMUDGE)$/;

const SETTINGS = [
  `core.hooksPath=${devNull}`,
  'core.fsmonitor=false',
  'core.splitIndex=false',
  'core.ignoreStat=false',
  'core.safecrlf=false',
  'core.quotePath=false',
  'gc.auto=0',
  'maintenance.auto=false',
].flatMap((setting) => ['-c', setting]);

export interface GitOptions {
  input?: string | Iterable<Buffer>;
  /** For commands that take one of git's locks: they outlive a kill of this process group, and so release it. */
  finishAlone?: boolean;
}

interface GitResult {
  code: number | null;
  stdout: Buffer;
  stderr: string;
}

export function nulList(items: readonly string[]): string {
  return items.map((item) => `${item}\0`).join('');
}

export function lineList(items: readonly string[]): string {
  return items.map((item) => `${item}\n`).join('');
}

let supervised: Set<ChildProcessWithoutNullStreams> | null = null;

/** From now on each git gets a process group of its own. The function returned ends them all, filters included. */
export function superviseGit(): () => void {
  const running = new Set<ChildProcessWithoutNullStreams>();
  supervised = running;
  return () => {
    for (const child of running) {
      if (child.pid === undefined || process.platform === 'win32') child.kill('SIGKILL');
      else if (isRunning(-child.pid)) process.kill(-child.pid, 'SIGKILL');
    }
  };
}

/** Runs git in one folder, with a clean environment, no hooks and no optional locks. */
export class Git {
  constructor(
    readonly folder: string,
    private readonly variables: Record<string, string> = {},
  ) {}

  with(variables: Record<string, string>): Git {
    return new Git(this.folder, { ...this.variables, ...variables });
  }

  /** Never throws for an exit code. */
  async attempt(args: string[], options: GitOptions = {}): Promise<GitResult> {
    const { child, ended } = this.start(args, options);
    const blocks: Buffer[] = [];
    child.stdout.on('data', (block: Buffer) => blocks.push(block));
    return { ...(await ended), stdout: Buffer.concat(blocks) };
  }

  async run(args: string[], options?: GitOptions): Promise<GitResult> {
    const result = await this.attempt(args, options);
    if (result.code !== 0) throw this.failure(args, result.stderr);
    return result;
  }

  async succeeds(args: string[], options?: GitOptions): Promise<boolean> {
    return (await this.attempt(args, options)).code === 0;
  }

  /** The one line that a look-up prints, or null if it finds nothing. */
  async lookUp(args: string[]): Promise<string | null> {
    const { code, stdout } = await this.attempt(args);
    return code === 0 ? stdout.toString().replace(/\n$/, '') : null;
  }

  async lines(args: string[], options?: GitOptions): Promise<string[]> {
    return (await this.run(args, options)).stdout.toString().split('\n').slice(0, -1);
  }

  /** The output of a command that was given `-z`. */
  async fields(args: string[], options?: GitOptions): Promise<string[]> {
    return decodeNames((await this.run(args, options)).stdout)
      .split('\0')
      .slice(0, -1);
  }

  async *stream(args: string[], options: GitOptions = {}): AsyncGenerator<Buffer> {
    const { child, ended } = this.start(args, options);
    try {
      yield* child.stdout as AsyncIterable<Buffer>;
      const { code, stderr } = await ended;
      if (code !== 0) throw this.failure(args, stderr);
    } finally {
      child.kill();
    }
  }

  private start(
    args: string[],
    { input = '', finishAlone = false }: GitOptions,
  ): { child: ChildProcessWithoutNullStreams; ended: Promise<Omit<GitResult, 'stdout'>> } {
    const inherited = Object.entries(process.env).filter(
      ([name]) => !name.startsWith('GIT_') || KEPT_VARIABLES.test(name),
    );
    const env = {
      ...Object.fromEntries(inherited),
      LC_ALL: 'C',
      GIT_OPTIONAL_LOCKS: '0',
      GIT_LITERAL_PATHSPECS: '1',
      GIT_TERMINAL_PROMPT: '0',
      GIT_NO_REPLACE_OBJECTS: '1',
      // A broken repository must fail, not give way to the one around it.
      GIT_CEILING_DIRECTORIES: dirname(this.folder),
      ...this.variables,
    };
    const detached = (finishAlone || supervised !== null) && process.platform !== 'win32';
    const child = spawn('git', [...SETTINGS, ...args], { cwd: this.folder, env, detached, windowsHide: true });
    supervised?.add(child);
    child.on('close', () => supervised?.delete(child));
    const ended = new Promise<Omit<GitResult, 'stdout'>>((resolve, reject) => {
      let stderr = '';
      child.stderr.setEncoding('utf8').on('data', (text: string) => {
        stderr += text;
      });
      child.on('close', (code) => resolve({ code, stderr }));
      child.on('error', (error) => {
        const missing = new QuicksaveError(
          'git-failed',
          'This needs git, which was not found.',
          'Install git, and put it on the PATH.',
        );
        reject(systemCode(error) === 'ENOENT' ? missing : error);
      });
      // Git may stop reading early. Its exit code tells whether that matters.
      child.stdin.on('error', () => undefined);
      if (typeof input === 'string') child.stdin.end(nativePath(input));
      else {
        const source = Readable.from(input, { highWaterMark: 1 });
        source.on('error', (error) => {
          child.kill();
          reject(error);
        });
        source.pipe(child.stdin);
      }
    });
    // A streaming caller awaits this only after the output ends.
    ended.catch(() => undefined);
    return { child, ended };
  }

  private failure(args: string[], stderr: string): QuicksaveError {
    const command = args.find((arg, index) => !arg.startsWith('-') && args[index - 1] !== '-c');
    const message = `git ${command} failed in ${this.folder}: ${stderr.trim()}`;
    const hint = /No space left|unable to write|diskspace/i.test(stderr)
      ? 'The disk is full, or cannot be written to. Free some space and try again.'
      : 'Check that `git status` works there, then try again.';
    return new QuicksaveError('git-failed', message, hint);
  }
}

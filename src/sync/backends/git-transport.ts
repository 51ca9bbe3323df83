// Runs git against a remote from a scratch repository, with the credentials that the project's own `git push` would use.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { QuicksaveError } from '../../model/errors.js';
import { oneLine } from '../../model/text.js';
import { createScratchFolder } from '../../store/scratch.js';
import { Git, lineList } from '../../workspace/git/git.js';
import { type Repository, shallowCommits } from '../../workspace/git/repository.js';
import { denied, failed, patienceFor, silence, type Target, unreachable } from './backend.js';

const LOCATING_VARIABLES =
  /^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|NAMESPACE|PREFIX|QUARANTINE_PATH|(ALTERNATE_)?OBJECT_DIRECTOR(Y|IES))$/;
const CONNECTION_SETTINGS = '^(credential|http|url|ssh|protocol)\\.|^core\\.(sshcommand|askpass|gitproxy)$';
const OWN_SETTINGS = [`core.hooksPath\n${devNull}`, 'gc.auto\n0', 'maintenance.auto\nfalse', 'push.gpgSign\nfalse'];
/** An empty GIT_ASKPASS also turns off core.askPass, and git's use of SSH_ASKPASS. The rest are for ssh and credential managers. */
const NO_PROMPTS = { GIT_ASKPASS: '', SSH_ASKPASS: 'false', SSH_ASKPASS_REQUIRE: 'never', GCM_INTERACTIVE: 'never' };

interface Outcome {
  isOk: boolean;
  stdout: Buffer;
  stderr: string;
}

async function connectionSettings(git: Git): Promise<string[]> {
  return (await git.attempt(['config', '-z', '--get-regexp', CONNECTION_SETTINGS])).stdout.toString().split('\0');
}

/** In the environment, since a command line is there for every user to read. */
function environmentWith(settings: readonly string[]): NodeJS.ProcessEnv {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !LOCATING_VARIABLES.test(name)));
  let count = Number(env.GIT_CONFIG_COUNT ?? 0);
  for (const setting of settings) {
    const [name, ...value] = setting.split('\n');
    env[`GIT_CONFIG_KEY_${count}`] = name;
    env[`GIT_CONFIG_VALUE_${count++}`] = value.length > 0 ? value.join('\n') : 'true';
  }
  return { ...env, GIT_CONFIG_COUNT: String(count), GIT_TERMINAL_PROMPT: '0', LC_ALL: 'C' };
}

/** Git's rule for `insteadOf` and `pushInsteadOf`: the longest prefix wins. */
function rewritten(url: string, settings: readonly string[], name: string): string | undefined {
  const [best] = settings
    .map((setting) => /^url\.(.*)\.(\w+)\n(.*)$/s.exec(setting) ?? [])
    .filter(([, , key, prefix = '']) => key === name && url.startsWith(prefix))
    .sort((a, b) => (b[3]?.length ?? 0) - (a[3]?.length ?? 0));
  return best && `${best[1]}${url.slice(best[3]?.length)}`;
}

export class GitTransport {
  private constructor(
    /** Where git really goes. It may hold a password. */
    readonly url: string,
    private readonly target: Target,
    private readonly folder: string,
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  /** The remote is called `there` in it. Reads and writes must meet in one place, so both go where git would for `direction`. */
  static async open(target: Target, direction: 'fetch' | 'push'): Promise<GitTransport> {
    const given = target.url.slice('git+'.length);
    const folder = createScratchFolder();
    const [project, scratch] = [new Git(target.root), new Git(folder)];
    const format = (await project.lookUp(['rev-parse', '--show-object-format'])) ?? 'sha1';
    await scratch.run(['init', '--quiet', '--bare', '--template=', `--object-format=${format}`]);
    const [ofProject, ofUser] = await Promise.all([connectionSettings(project), connectionSettings(scratch)]);
    const extra = ofProject.filter((setting) => setting !== '' && !ofUser.includes(setting));
    const pushed = direction === 'push' ? rewritten(given, ofProject, 'pushinsteadof') : undefined;
    const url = pushed ?? rewritten(given, ofProject, 'insteadof') ?? given;
    const there = ['url', 'pushurl'].map((name) => `remote.there.${name}\n${pushed ?? given}`);
    const isSilent = target.mayPrompt === false;
    const settings = [...extra, ...OWN_SETTINGS, ...there, ...(isSilent ? ['credential.interactive\nfalse'] : [])];
    const env = { ...environmentWith(settings), ...(isSilent && NO_PROMPTS), GIT_DIR: folder };
    return new GitTransport(url, target, folder, env);
  }

  /** Every ref there, and what it points to. */
  async refs(): Promise<Map<string, string>> {
    const lines = (await this.run(['ls-remote', 'there'])).toString().matchAll(/^(\w+)\t(.*)$/gm);
    return new Map(Array.from(lines, ([, oid = '', name = '']) => [name, oid]));
  }

  /**
   * Where the history of `tips`, which are there, joins that of the repository's refs. It fetches the commits in
   * between, without their files if the host allows, and leaves the repository as it is.
   */
  async joins(repository: Repository, tips: readonly string[]): Promise<string[]> {
    writeFileSync(join(this.folder, 'objects', 'info', 'alternates'), `${join(repository.commonFolder, 'objects')}\n`);
    const cuts = shallowCommits(repository);
    if (cuts.length > 0) writeFileSync(join(this.folder, 'shallow'), lineList(cuts));
    await this.run(['fetch', '--progress', '--no-tags', '--filter=tree:0', '--refmap=', 'there', ...tips]);
    const history = await this.run(['rev-list', '--boundary', ...tips, '--not', '--alternate-refs']);
    return history.toString().match(/(?<=^-)\w+/gm) ?? [];
  }

  /** Git's progress shows that the other side is alive. `bytes` is what it may have to digest in silence. */
  async attempt(args: string[], { input = [] as Buffer[], bytes = 0 } = {}): Promise<Outcome> {
    // A repository on this machine is written by git's own child, which a kill of this group would leave holding a lock.
    const isLocal = isAbsolute(this.url) || this.url.startsWith('file:');
    // Detached, ssh has no terminal to ask on.
    const detached = (isLocal || this.target.mayPrompt === false) && process.platform !== 'win32';
    const child = spawn('git', args, { cwd: this.folder, env: this.env, detached, windowsHide: true });
    const [stdout, stderr]: [Buffer[], Buffer[]] = [[], []];
    const silent = new AbortController();
    const timer = setTimeout(() => silent.abort(), 2 * patienceFor(this.target, bytes));
    child.stdout.on('data', (block: Buffer) => stdout.push(block) && timer.refresh());
    child.stderr.on('data', (block: Buffer) => stderr.push(block) && timer.refresh());
    child.stdin.on('error', () => undefined).end(Buffer.concat(input));
    try {
      const [code] = (await once(child, 'close', { signal: silent.signal })) as [number | null];
      return { isOk: code === 0, stdout: Buffer.concat(stdout), stderr: Buffer.concat(stderr).toString() };
    } catch (error) {
      child.kill();
      for (const stream of [child.stdout, child.stderr]) stream.destroy();
      if (!silent.signal.aborted) throw error;
      throw unreachable(this.target, silence({ ...this.target, patienceMs: 2 * this.target.patienceMs }));
    } finally {
      clearTimeout(timer);
    }
  }

  async run(args: string[], input?: Buffer[]): Promise<Buffer> {
    const outcome = await this.attempt(args, { input });
    if (outcome.isOk) return outcome.stdout;
    throw this.faultIn(outcome);
  }

  faultIn({ stdout, stderr }: Outcome): QuicksaveError {
    const { target } = this;
    const said = `${stderr}\n${stdout.toString().match(/\[remote rejected\].*/)?.[0] ?? ''}`
      .split(/[\r\n]+/)
      .filter(
        (line) => !/objects:|^(remote: )?(Total|Delta|To )|^Please make sure|^and the repos|failed to push/.test(line),
      );
    const cause = oneLine(said.join(' ').replace(/(fatal|error): /g, ''), 400).replace(/\.$/, '');
    if (
      /Authentication failed|Permission .*denied|could not read (Username|Password)|error: 40[13]|Host key/i.test(
        stderr,
      )
    )
      return denied(
        target,
        cause,
        'Quicksave uses your git credentials, from a helper or ssh. Check that `git push` works there without asking.',
      );
    if (/not appear to be a git repository|repository .*not found|error: 404/i.test(stderr))
      return new QuicksaveError(
        'not-found',
        `There is no git repository at ${target.subject}.`,
        'Create it, or correct the address.',
      );
    if (/resolve host|connect to|Connection|timed out|unreachable|unable to access/i.test(stderr))
      return unreachable(target, cause);
    return failed(target, cause, { mayPass: /cannot lock|failed to (lock|update ref)|not our ref/.test(cause) });
  }

  close(): void {
    rmSync(this.folder, { recursive: true, force: true });
  }
}

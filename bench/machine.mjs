import { execFile, spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const CLI = fileURLToPath(new URL('../dist/cli.cjs', import.meta.url));
const LIBRARY = new URL('../dist/index.js', import.meta.url);
const MEMORY_REPORTER = fileURLToPath(new URL('report-peak-memory.cjs', import.meta.url));
// A background `git gc` would compete with the runs being timed.
const GIT_CONFIG = '[user]\nname = Bench\nemail = bench@example.com\n[gc]\nauto = 0\n';

function replaceEnvironment(variables) {
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, variables);
}

/** A scratch home with one project. Children get no other variables: NODE_EXTRA_CA_CERTS alone triples Node's start-up. */
export class Machine {
  constructor(root, name) {
    this.home = join(root, name);
    this.project = join(this.home, 'project');
    this.store = join(this.project, '.git', 'quicksave');
    this.database = join(this.store, 'state', 'runtime.db');
    this.env = { PATH: process.env.PATH, HOME: this.home };
    mkdirSync(this.project, { recursive: true });
    writeFileSync(join(this.home, '.gitconfig'), GIT_CONFIG);
  }

  run(program, ...args) {
    return this.runWith({}, program, ...args);
  }

  runWith({ input, env }, program, ...args) {
    const options = { cwd: this.project, env: { ...this.env, ...env }, input, encoding: 'utf8', maxBuffer: 2 ** 28 };
    const { error, status, stdout, stderr } = spawnSync(program, args, options);
    if (error) throw error;
    if (status !== 0) throw new Error(`${program} ${args.join(' ')} failed:\n${stderr}${stdout}`);
    return { stdout, stderr };
  }

  git(...args) {
    return this.run('git', ...args).stdout.trim();
  }

  commitEverything() {
    this.git('init', '--quiet');
    this.git('add', '--all');
    this.git('commit', '--quiet', '--message', 'Base');
  }

  /** What a person would see. */
  quicksaveText(...args) {
    return this.run(process.execPath, CLI, ...args).stdout;
  }

  quicksave(...args) {
    return JSON.parse(this.quicksaveText(...args, '--json'));
  }

  async quicksaveMeanwhile(...args) {
    const options = { cwd: this.project, env: this.env };
    return JSON.parse((await promisify(execFile)(process.execPath, [CLI, '--json', ...args], options)).stdout);
  }

  /** This process has the machine's variables and no others meanwhile. */
  async withVariables(work) {
    const own = { ...process.env };
    replaceEnvironment(this.env);
    try {
      return await work();
    } finally {
      replaceEnvironment(own);
    }
  }

  /** Opens the project in this process. */
  withLibrary(use) {
    return this.withVariables(async () => {
      const project = await (await import(LIBRARY)).open(this.project);
      try {
        return await use(project);
      } finally {
        project.close();
      }
    });
  }

  /** The largest resident size of a Quicksave process, its git children aside. */
  peakBytes(...args) {
    // A process starts with its parent's peak, so a small shell stands in between.
    const command = [process.execPath, '--require', MEMORY_REPORTER, CLI, ...args];
    const { stderr } = this.run('sh', '-c', '"$@"; exit', 'sh', ...command);
    return Number(/^peak-kib (\d+)$/m.exec(stderr)[1]) * 1024;
  }

  /** Allocated blocks, not file lengths. */
  /** Files that are hard links to those in `shared` take no room, and `du` counts each only the first time. */
  diskBytes(path, shared = []) {
    return (
      Number.parseInt(
        this.run('du', '-sk', ...shared, path)
          .stdout.trimEnd()
          .split('\n')
          .at(-1),
        10,
      ) * 1024
    );
  }

  /** Keeps earlier writes from being charged to the next run that waits for the disk. */
  flushDisk() {
    this.run('sync');
  }

  /** A path in the home, whose folder exists. */
  homeFile(...names) {
    const path = join(this.home, ...names);
    mkdirSync(dirname(path), { recursive: true });
    return path;
  }

  transcriptPath(sessionId) {
    return join(this.home, '.claude', 'projects', this.project.replace(/[^a-zA-Z0-9]/g, '-'), `${sessionId}.jsonl`);
  }
}

import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { styleText } from 'node:util';

const CLI = fileURLToPath(new URL('../dist/cli.cjs', import.meta.url));

/** A pretend computer with one project. Its own home keeps the demo away from your sessions and git settings. */
export class Machine {
  constructor(root, name, projectPath) {
    this.name = name;
    this.home = join(root, name);
    this.project = join(this.home, projectPath);
    this.options = { cwd: this.project, env: { PATH: process.env.PATH, HOME: this.home }, encoding: 'utf8' };
    mkdirSync(this.project, { recursive: true });
    writeFileSync(join(this.home, '.gitconfig'), '[user]\nname = Demo\nemail = demo@example.com\n');
  }

  git(...args) {
    return execFileSync('git', args, this.options);
  }

  /** Runs a git or quicksave command where the viewer can see it. */
  show(program, ...args) {
    console.log(`\n${styleText('cyan', `${this.name}$`)} ${styleText('bold', [program, ...args].join(' '))}`);
    const [file, ...leading] = program === 'quicksave' ? [process.execPath, CLI] : [program, '--no-pager'];
    execFileSync(file, [...leading, ...args], { ...this.options, stdio: ['ignore', 'inherit', 'inherit'] });
  }

  get sessionFolder() {
    return join(this.home, '.claude', 'projects', this.project.replace(/[^a-zA-Z0-9]/g, '-'));
  }
}

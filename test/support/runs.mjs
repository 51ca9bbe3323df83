// A project with a run in it, and a supervisor for that.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { CLI } from './machine.mjs';

export const RUN = '.planning/loops/night';
const AXES = ['functionality', 'maintainability', 'verification', 'craft', 'originality'];

export const never = () => new Promise(() => undefined);
export const isEvaluator = (prompt) => prompt.includes('You are the evaluator');
/** The number of the item that a prompt asks for. */
export const itemIn = (prompt) => Number(/^F00(\d): /m.exec(prompt)?.[1]);
export const scoreFlags = (score) => AXES.flatMap((axis) => ['--score', `${axis}=${score}`]);

export function scored(score, findings = []) {
  const scores = Object.fromEntries(AXES.map((axis) => [axis, { score, evidence: 'Seen.' }]));
  return `I have looked.\n\`\`\`json\n${JSON.stringify({ scores, findings })}\n\`\`\``;
}

export function withRun(project, { items = 1, verify = '', effects = 'none', run = RUN } = {}) {
  project.quicksave('run', 'init', run, '--title', 'Night job');
  const features = Array.from({ length: items }, (_, at) => ({
    id: `F00${at + 1}`,
    title: `Make part ${at + 1}`,
    status: 'pending',
  }));
  return project.write({
    [`${run}/feature_list.json`]: JSON.stringify({ features }),
    [`${run}/contract.md`]: project
      .read(`${run}/contract.md`)
      .replace(/^Replace with the result.*/m, 'All the parts exist.')
      .replace('allowed_effects: none', `allowed_effects: ${effects}`)
      .replace('```bash\n', () => `\`\`\`bash\n${verify}\n`),
  });
}

/** `ended` gives the exit code, what was told on the way, and the run's status. */
export function supervisor(project, { env }, ...args) {
  const child = spawn(process.execPath, [CLI, 'run', ...args, '--json'], {
    cwd: project.path,
    env: { ...project.machine.env, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  onTestFinished(() => child.kill());
  const ended = Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]).then(
    ([stdout, told, [code]]) => ({ code, told, ...JSON.parse(stdout || '{}') }),
  );
  return { child, ended };
}

export const sit = (project, model, ...flags) => supervisor(project, model, 'start', RUN, ...flags).ended;

export function traceOf(project) {
  const lines = project.read(`${RUN}/trace.log`).split('\n');
  return lines.filter((line) => /^\d/.test(line)).map((line) => line.split(' | '));
}

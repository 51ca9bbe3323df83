import { fileURLToPath } from 'node:url';

const LIBRARY = new URL('../../dist/index.js', import.meta.url);

/** Runs a program's body in a process of its own, with `project` open. */
export function runProgram(folder, body, { mostFiles } = {}) {
  const source = `const { open } = await import(${JSON.stringify(fileURLToPath(LIBRARY))}); const project = await open('.'); ${body}`;
  const args = ['--input-type=module', '--eval', source];
  if (mostFiles === undefined) return folder.run(process.execPath, args);
  return folder.run('sh', ['-c', `ulimit -n ${mostFiles} && exec "$@"`, 'sh', process.execPath, ...args]);
}

export const TOKEN = `ghp_${'aB3dE5fG7hJ9kL1mN2'.repeat(2)}`;

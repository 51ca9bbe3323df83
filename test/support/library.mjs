import { fileURLToPath } from 'node:url';

const LIBRARY = new URL('../../dist/index.js', import.meta.url);

/** Runs a program's body in a process of its own, with `project` open. */
export function runProgram(folder, body) {
  const source = `const { open } = await import(${JSON.stringify(fileURLToPath(LIBRARY))}); const project = await open('.'); ${body}`;
  return folder.run(process.execPath, ['--input-type=module', '--eval', source]);
}

export const TOKEN = `ghp_${'aB3dE5fG7hJ9kL1mN2'.repeat(2)}`;

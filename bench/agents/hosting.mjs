// What the stand-ins for the agents share.
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The project as the session writers of `test/support` take one. */
export function asTestProject(machine) {
  return { path: machine.project, machine: { home: { at: (path) => machine.homeFile(path) } } };
}

export function appendRecord(path, record) {
  appendFileSync(path, `${JSON.stringify(record)}\n`);
}

/** The agents take this `.js` file for an ES module, and Node by itself would not. */
export function importWired({ project }, path) {
  return import(`data:text/javascript;base64,${readFileSync(join(project, path), 'base64')}`);
}

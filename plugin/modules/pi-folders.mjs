// An extension for pi in an unattended run, which holds its tools for writing to some folders.
import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve, sep } from 'node:path';

const real = (path) => (existsSync(path) ? realpathSync(path) : join(real(dirname(path)), basename(path)));

export default function holdToFolders(pi) {
  const folders = JSON.parse(process.env.QUICKSAVE_RUN_FOLDERS);
  pi.on('tool_call', ({ toolName, input }, { cwd }) => {
    if (toolName !== 'write' && toolName !== 'edit') return;
    // The tool gets the path that was checked, since pi would give `~` and `@` meanings of its own.
    input.path = real(resolve(cwd, input.path));
    if (folders.some((folder) => input.path.startsWith(folder + sep))) return;
    return { block: true, reason: `Quicksave stopped this: the run may write only in ${folders.join(', ')}.` };
  });
}

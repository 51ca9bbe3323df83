// Registers `quicksave mcp` at Claude Code's local scope: for this project and its worktrees, on this machine alone.
// `.mcp.json` would not do, since it is shared, and the entry names a path on this machine.
import { existsSync, mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { QuicksaveError, systemCode } from '../../model/errors.js';
import type { OwnServer } from '../../model/hook.js';
import { OUR_SERVER } from '../../model/plan.js';
import { badSettings } from '../edited-text.js';
import { type Fields, fieldsOf } from '../records.js';
import { SettingsFile } from '../settings-file.js';
import { statePath } from './layout.js';

/** Claude Code takes its lock over after this long, too. */
const STALE_LOCK_MS = 10_000;
const NEW_PROJECT = {
  allowedTools: [],
  mcpContextUris: [],
  mcpServers: {},
  enabledMcpjsonServers: [],
  disabledMcpjsonServers: [],
};

const keyOf = (checkout: string): string => (process.platform === 'win32' ? checkout.replaceAll('\\', '/') : checkout);

const projectIn = (state: SettingsFile, checkout: string): Fields =>
  fieldsOf(fieldsOf(state.value.projects)[keyOf(checkout)]);

const entryIn = (state: SettingsFile, checkout: string): unknown =>
  fieldsOf(projectIn(state, checkout).mcpServers)[OUR_SERVER];

function isOurs(entry: unknown): boolean {
  const { command, args } = fieldsOf(entry);
  return command === 'sh' && Array.isArray(args) && /quicksave\/bin\/quicksave mcp$/.test(args.join(' '));
}

/** Every running Claude Code rewrites this file, under a lock that is a folder beside it. */
async function edit(change: (state: SettingsFile) => void): Promise<string[]> {
  const [path, lock] = [statePath(), `${statePath()}.lock`];
  mkdirSync(dirname(path), { recursive: true });
  for (const giveUpAt = Date.now() + STALE_LOCK_MS + 2000; ; await sleep(50)) {
    try {
      mkdirSync(lock);
      break;
    } catch (error) {
      if (systemCode(error) !== 'EEXIST') throw error;
      if (Date.now() - (statSync(lock, { throwIfNoEntry: false })?.mtimeMs ?? Date.now()) > STALE_LOCK_MS)
        rmSync(lock, { recursive: true, force: true });
      else if (Date.now() > giveUpAt) throw new QuicksaveError('busy', `Claude Code is holding ${path}.`, 'Try again.');
    }
  }
  try {
    if (!existsSync(path)) writeFileSync(path, '{}\n', { flag: 'wx', mode: 0o600 });
    const state = new SettingsFile(path);
    change(state);
    return state.write() ? [path] : [];
  } finally {
    rmSync(lock, { recursive: true, force: true });
  }
}

export const ownServer: OwnServer = {
  isRegistered: (checkout) => entryIn(new SettingsFile(statePath()), checkout) !== undefined,

  register: (checkout, launcher) =>
    edit((state) => {
      const [entry, project] = [entryIn(state, checkout), ['projects', keyOf(checkout)]];
      const wanted = { type: 'stdio', command: 'sh', args: [launcher.replaceAll('\\', '/'), 'mcp'], env: {} };
      // An entry of that name which is not ours is the user's own way of starting the server.
      if (entry !== undefined && (!isOurs(entry) || isDeepStrictEqual(fieldsOf(entry).args, wanted.args))) return;
      const { projects = {} } = state.value;
      const { [keyOf(checkout)]: settings = {} } = fieldsOf(projects);
      if ([projects, settings, fieldsOf(settings).mcpServers ?? {}].some((value) => fieldsOf(value) !== value))
        throw badSettings(state.path, 'has an entry for this project that is not an object');
      if (!(keyOf(checkout) in fieldsOf(projects))) state.add(project, NEW_PROJECT);
      state.remove([...project, 'mcpServers', OUR_SERVER]);
      state.add([...project, 'mcpServers', OUR_SERVER], wanted);
    }),

  async unregister(checkout) {
    if (!isOurs(entryIn(new SettingsFile(statePath()), checkout))) return [];
    return edit((state) => {
      state.remove(['projects', keyOf(checkout), 'mcpServers', OUR_SERVER]);
      if (isDeepStrictEqual({ ...projectIn(state, checkout) }, NEW_PROJECT))
        state.remove(['projects', keyOf(checkout)]);
    });
  },
};

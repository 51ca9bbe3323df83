// Our entries in settings of the form `{ hooks: { Event: [{ matcher, hooks: [{ command }] }] } }`.
import { lstatSync, rmdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { HOOK_DEADLINE_MS, type Wiring } from '../model/hook.js';
import { relativeTo } from '../model/paths.js';
import { shellCommand } from '../model/text.js';
import { badSettings } from './edited-text.js';
import { isOurCommand, PID_VARIABLE } from './hook-input.js';
import { type Fields, fieldsOf, listOf, textOf } from './records.js';
import { listFolder } from './session-files.js';
import type { SettingsFile } from './settings-file.js';

/** Past our own deadline, so that it is Quicksave that gives up, cleanly. */
export const HOOK_TIMEOUT_SECONDS = HOOK_DEADLINE_MS / 1000 + 7;

/** The launcher as a shell word that holds on any machine with a like home, for a file that people may share. */
function launcherInShell(launcher: string): string {
  const inHome = relativeTo(homedir(), launcher);
  return inHome ? `"$HOME"/${shellCommand(inHome)}` : shellCommand(launcher.replaceAll('\\', '/'));
}

/** A shell that cannot find a script may exit 2, which means "block this call", and unread input breaks the agent's pipe. */
export function sharedHookCommand(launcher: string, agent: string, event: string): string {
  const path = launcherInShell(launcher);
  return `if [ -r ${path} ]; then ${PID_VARIABLE}=$PPID sh ${path} hook ${agent} ${event}; else cat >/dev/null; fi`;
}

/** The command and arguments that start `quicksave mcp`, for a file that people may share. */
export function sharedServerEntry(launcher: string): { command: string; args: string[] } {
  return { command: 'sh', args: ['-c', `exec sh ${launcherInShell(launcher)} mcp`] };
}

export function isSharedServerEntry(entry: unknown): boolean {
  const { command, args } = fieldsOf(entry);
  return command === 'sh' && /quicksave\/bin\/quicksave'? mcp$/.test(listOf(args).join(' '));
}

export function removeEmptyFolders(root: string, folders: readonly string[]): void {
  for (const path of folders.map((folder) => join(root, folder)))
    if (lstatSync(path, { throwIfNoEntry: false })?.isDirectory() && listFolder(path).length === 0) rmdirSync(path);
}

export class HookSettings {
  constructor(
    readonly file: SettingsFile,
    private readonly agent: string,
  ) {}

  groupsOf(event: string): unknown[] {
    return listOf(fieldsOf(this.file.value.hooks)[event]);
  }

  ourGroups(event: string): unknown[] {
    return this.groupsOf(event).filter((group) => listOf(fieldsOf(group).hooks).some(this.isOurs));
  }

  /** Makes ours exactly these, an event each. Each keeps its place, by which Codex knows the hooks after it. */
  set(groups: Record<string, Fields>): void {
    const { hooks = {} } = this.file.value;
    if (fieldsOf(hooks) !== hooks) throw badSettings(this.file.path, 'has a "hooks" that is not an object');
    for (const [event, group] of Object.entries(groups)) {
      if (event in fieldsOf(hooks) && !Array.isArray(fieldsOf(hooks)[event]))
        throw badSettings(this.file.path, `has a "hooks.${event}" that is not a list`);
      if (isDeepStrictEqual(this.ourGroups(event), [group])) continue;
      const [ours, ...more] = this.ourGroups(event);
      if (more.length === 0 && listOf(fieldsOf(ours).hooks).length === 1) {
        const at = this.groupsOf(event).findIndex((one) => isDeepStrictEqual(one, ours));
        this.file.replace(['hooks', event, at], group);
        continue;
      }
      this.removeFrom(event);
      this.file.add(['hooks', event, -1], group);
    }
  }

  /** Gives whether there were any of ours. */
  removeAll(): boolean {
    const { file } = this;
    const events = Object.keys(fieldsOf(file.value.hooks)).filter((event) => this.ourGroups(event).length > 0);
    for (const event of events) {
      this.removeFrom(event);
      if (this.groupsOf(event).length === 0) file.remove(['hooks', event]);
    }
    if (events.length > 0 && Object.keys(fieldsOf(file.value.hooks)).length === 0) file.remove(['hooks']);
    return events.length > 0;
  }

  /** Those where someone else's hook comes after one of ours. */
  eventsWithLaterHooks(): string[] {
    return Object.keys(fieldsOf(this.file.value.hooks)).filter((event) => {
      const areOurs = this.groupsOf(event).flatMap((group) => listOf(fieldsOf(group).hooks).map(this.isOurs));
      return areOurs.includes(true) && areOurs.includes(false, areOurs.indexOf(true));
    });
  }

  /** The problem, if it has ours for some of these events but not all. */
  gaps(events: readonly string[], name: string): string[] {
    const lacking = events.filter((event) => this.ourGroups(event).length === 0);
    const isPartial = lacking.length > 0 && lacking.length < events.length;
    return isPartial ? [`${name} lacks the hooks for ${lacking.join(', ')}. Run \`quicksave init\`.`] : [];
  }

  startHook(root: string, env: Record<string, string> = {}): ReturnType<Wiring['startHook']> {
    const [group] = this.ourGroups('SessionStart');
    const command = textOf(fieldsOf(listOf(fieldsOf(group).hooks).find(this.isOurs)).command);
    const input = { hook_event_name: 'SessionStart', source: 'startup', session_id: 'doctor', cwd: root };
    return command === null ? null : { command, input: JSON.stringify(input), env };
  }

  readonly isOurs = (hook: unknown): boolean => isOurCommand(textOf(fieldsOf(hook).command) ?? '', this.agent);

  /** From the end, so that the places of those still to go stay the same. */
  private removeFrom(event: string): void {
    for (const [at, group] of [...this.groupsOf(event).entries()].reverse()) {
      const hooks = listOf(fieldsOf(group).hooks);
      const ours = [...hooks.keys()].filter((index) => this.isOurs(hooks[index])).reverse();
      if (ours.length > 0 && ours.length === hooks.length) this.file.remove(['hooks', event, at]);
      else for (const index of ours) this.file.remove(['hooks', event, at, 'hooks', index]);
    }
  }
}

import { homedir, hostname } from 'node:os';
import { join } from 'node:path';

export function machineName(): string {
  return process.env.QUICKSAVE_MACHINE?.trim().slice(0, 100) || hostname();
}

/** Quicksave's own folder on this machine. */
export function machineFolder(): string {
  const { XDG_CONFIG_HOME, APPDATA } = process.env;
  const usual = process.platform === 'darwin' ? 'Library/Application Support' : '.config';
  return join(XDG_CONFIG_HOME || (process.platform === 'win32' && APPDATA) || join(homedir(), usual), 'quicksave');
}

/** Where sessions that their agents do not keep as files of lines are copied into that form. */
export function copiesFolder(): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'quicksave', 'transcripts');
}

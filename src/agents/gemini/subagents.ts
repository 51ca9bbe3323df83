// Which subagents work where no hook sees their calls. A hook is told only a subagent's name.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { geminiFolder } from './layout.js';

const BUILT_IN = ['codebase_investigator', 'cli_help', 'generalist'];
const FRONT_MATTER = /^---\r?\n([\s\S]*?)\r?\n---/;
const NAME = /^[\s-]*name:\s*["']?([\w-]+)/gm;

function orNothing<Item>(read: () => Item[]): Item[] {
  try {
    return read();
  } catch {
    return [];
  }
}

const pathsIn = (folder: string): string[] => orNothing(() => readdirSync(folder).map((name) => join(folder, name)));

/** True for a remote agent and the browser agent, and for any other that is not known to be local. */
export function worksUnseen(name: string, launchFolder: string): boolean {
  const homes = [join(launchFolder, '.gemini'), geminiFolder(), ...pathsIn(join(geminiFolder(), 'extensions'))];
  const definitions = homes
    .flatMap((home) => pathsIn(join(home, 'agents')))
    .filter((path) => path.endsWith('.md'))
    .flatMap((path) => orNothing(() => FRONT_MATTER.exec(readFileSync(path, 'utf8'))?.slice(1) ?? []))
    .filter((text) => [...text.matchAll(NAME)].some(([, found]) => found === name));
  if (definitions.length === 0) return !BUILT_IN.includes(name);
  return definitions.some((text) => /\bagent_card_(url|json)\b/.test(text));
}

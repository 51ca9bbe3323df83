import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { UserFile } from '../model/agent-setup.js';
import { listFolder } from './session-files.js';

/** The instructions and skills in an agent's own folder. */
export function userFilesIn(folder: string, instructions: string): UserFile[] {
  const has = (...path: string[]): boolean => existsSync(join(folder, ...path));
  const skills = listFolder(join(folder, 'skills')).filter(({ name }) => has('skills', name, 'SKILL.md'));
  return [
    ...(has(instructions) ? [{ kind: 'instructions', name: instructions } as const] : []),
    ...skills.map(({ name }) => ({ kind: 'skill', name: `skills/${name}` }) as const),
  ];
}

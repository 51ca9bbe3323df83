// What an export must know of the plan, and of the other files that list MCP servers.
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { QuicksaveError } from '../../model/errors.js';
import { MAX_PLAN_BYTES } from '../../model/limits.js';
import { PLAN_FILE } from '../../model/plan.js';
import type { Secret } from '../../model/secrets.js';
import { credentialsSpeltIn } from '../../plan/spelt-out.js';

const AT_TOP = [
  PLAN_FILE,
  '.mcp.json',
  'workspace.yaml',
  '.codex/config.toml',
  '.pi/mcp.json',
  '.gemini/settings.json',
  'opencode.json',
  'opencode.jsonc',
  '.opencode/opencode.json',
  '.opencode/opencode.jsonc',
];

/** JSON or TOML, where a plan is YAML. */
const AGENT_SETTINGS = /^(\{|\[+[\w"]|[\w.]+ *=)/m;
/** Other programs have a `workspace.yaml` too. */
const MAY_BE_PLAN = /mcp_?(servers|registry)|^setup:/im;

export const mayListServers = (path: string): boolean =>
  AT_TOP.includes(path) ||
  /\/(\.mcp\.json|\.codex\/config\.toml|\.pi\/mcp\.json|\.gemini\/settings\.json|opencode\.jsonc?)$/.test(path);

function onDisk(root: string, path: string): Buffer | null {
  try {
    const stats = statSync(join(root, path));
    return stats.isFile() && stats.size <= MAX_PLAN_BYTES ? readFileSync(join(root, path)) : null;
  } catch {
    // What cannot be read is in no save either.
    return null;
  }
}

async function problemsOf(bytes: Buffer) {
  return (await import('../../plan/compile.js')).compilePlan(PLAN_FILE, bytes).problems;
}

/** The last good plan, or the defaults, would let out what the broken one means to keep home. */
export async function requireReadableLimits(root: string): Promise<void> {
  const bytes = onDisk(root, PLAN_FILE);
  const [problem] =
    bytes && /^[^#\n]*\b(exclud|secret)\w*["']?:/m.test(bytes.toString()) ? await problemsOf(bytes) : [];
  if (problem)
    throw new QuicksaveError(
      'bad-settings',
      problem.message,
      `${problem.hint} Nothing was exported, since the plan says what must stay on this machine.`,
    );
}

/** From the files on disk, and from these `saved` versions of them. A valid plan has none. */
export async function credentialsOfServers(roots: readonly string[], saved: readonly Buffer[]): Promise<Secret[]> {
  const files = [...roots.flatMap((root) => AT_TOP.flatMap((path) => onDisk(root, path) ?? [])), ...saved];
  const found: Secret[] = [];
  for (const text of new Set(files.map(String))) {
    const isBrokenPlan = MAY_BE_PLAN.test(text) && (await problemsOf(Buffer.from(text))).length > 0;
    if (AGENT_SETTINGS.test(text.trimStart()) || isBrokenPlan) found.push(...credentialsSpeltIn(text));
  }
  return found;
}

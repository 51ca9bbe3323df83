// Measures the targets, those for speed as ratios within one run: `npm run bench [-- PART...]`.
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { benchAgents } from './agents-part.mjs';
import { benchBrief } from './brief-part.mjs';
import { benchHooks } from './hooks-part.mjs';
import { benchLangGraph } from './langgraph-part.mjs';
import { benchMemory } from './memory-part.mjs';
import { benchRemotes } from './remotes-part.mjs';
import { printHardware } from './report.mjs';
import { benchSecrets } from './secrets-part.mjs';
import { benchStore } from './store-part.mjs';
import { benchTranscript } from './transcript-part.mjs';
import { benchPlain, benchSmall, benchTree } from './tree-part.mjs';
import { benchUi } from './ui-part.mjs';

const PARTS = {
  small: benchSmall,
  tree: benchTree,
  plain: benchPlain,
  transcript: benchTranscript,
  brief: benchBrief,
  memory: benchMemory,
  secrets: benchSecrets,
  hooks: benchHooks,
  agents: benchAgents,
  store: benchStore,
  remotes: benchRemotes,
  langgraph: benchLangGraph,
  ui: benchUi,
};

const named = process.argv.slice(2);
if (!named.every((name) => Object.hasOwn(PARTS, name))) {
  console.error(`Usage: npm run bench [-- ${Object.keys(PARTS).join('|')}]`);
  process.exit(2);
}

printHardware();
const root = realpathSync(mkdtempSync(join(tmpdir(), 'quicksave-bench-')));
try {
  for (const name of named.length > 0 ? named : Object.keys(PARTS)) await PARTS[name](mkdtempSync(join(root, 'part-')));
} finally {
  rmSync(root, { recursive: true, force: true });
}

import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';
import { program } from './test/support/servers.mjs';

const SLOWEST =
  /\/(terminal\/effects|agents|pairs|package|supervisor-agents|supervisor-night|kill|corpus|remotes|remote-servers)\.test/;

/** Otherwise the largest files go first, and one of these is left running alone at the end. */
class SlowestFirst extends BaseSequencer {
  async sort(files) {
    return (await super.sort(files)).toSorted((a, b) => SLOWEST.test(b.moduleId) - SLOWEST.test(a.moduleId));
  }
}

if (process.env.QUICKSAVE_SAMPLE) console.log(`QUICKSAVE_SAMPLE=${process.env.QUICKSAVE_SAMPLE}`);

export default defineConfig({
  // As the build does, for tests that import from src/.
  define: { QUICKSAVE_BUILD: '"test"' },
  plugins: [
    {
      name: 'files-as-text',
      transform: (text, path) =>
        /\.md$|\/plugin\/(bin|[\w/-]+\.mjs$)/.test(path) ? `export default ${JSON.stringify(text)}` : null,
    },
  ],
  test: {
    include: ['test/**/*.test.mjs'],
    exclude: ['**/node_modules/**', ...(program('tmux') ? [] : ['test/terminal/**'])],
    globalSetup: 'test/support/shared-code-cache.mjs',
    // Workers spend part of their time waiting for the disk, or for an agent to start.
    maxWorkers: availableParallelism() + 1,
    sequence: { sequencer: SlowestFirst },
    // These only catch a hang. Speed is measured in bench/.
    testTimeout: 180_000,
    hookTimeout: 60_000,
    unstubEnvs: true,
  },
});

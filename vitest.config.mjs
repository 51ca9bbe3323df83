import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  // As the build does, for tests that import from src/.
  plugins: [
    {
      name: 'markdown-as-text',
      transform: (text, path) => (path.endsWith('.md') ? `export default ${JSON.stringify(text)}` : null),
    },
  ],
  test: {
    include: ['test/**/*.test.mjs'],
    exclude: ['**/node_modules/**'],
    globalSetup: 'test/support/shared-code-cache.mjs',
    // Workers spend part of their time waiting for the disk, or for an agent to start.
    maxWorkers: availableParallelism() + 1,
    // These only catch a hang. Speed is measured in bench/.
    testTimeout: 180_000,
    hookTimeout: 60_000,
    unstubEnvs: true,
  },
});

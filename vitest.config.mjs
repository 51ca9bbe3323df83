import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.mjs'],
    exclude: ['**/node_modules/**'],
    // These only catch a hang. Speed is measured in bench/.
    testTimeout: 180_000,
    hookTimeout: 60_000,
    unstubEnvs: true,
  },
});

import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { build } from 'esbuild';

const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
const shared = { bundle: true, platform: 'node', target: 'node20.19', packages: 'external', logLevel: 'warning' };

rmSync('dist', { recursive: true, force: true });
await Promise.all([
  // One CommonJS file starts fastest. Each `import()` in it runs its module, and requires its packages, on first use.
  build({
    ...shared,
    entryPoints: ['src/cli/main.ts'],
    outfile: 'dist/cli.cjs',
    format: 'cjs',
    minifyWhitespace: true,
    minifySyntax: true,
    banner: { js: '#!/usr/bin/env node' },
    define: { QUICKSAVE_VERSION: JSON.stringify(version) },
  }),
  build({
    ...shared,
    entryPoints: ['src/index.ts'],
    outdir: 'dist',
    format: 'esm',
    splitting: true,
    chunkNames: 'chunks/[name]-[hash]',
  }),
]);
chmodSync('dist/cli.cjs', 0o755);
execFileSync(process.execPath, [createRequire(import.meta.url).resolve('typescript/bin/tsc'), '--noCheck'], {
  stdio: 'inherit',
});

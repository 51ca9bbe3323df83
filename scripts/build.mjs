import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, join, relative, resolve } from 'node:path';
import { build } from 'esbuild';

const { resolve: locate } = createRequire(import.meta.url);
const { version, dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
// Whatever could change a bundle, since the code cache is keyed by this.
const sources = ['src', 'plugin'].flatMap((top) =>
  readdirSync(top, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name)),
);
const buildHash = createHash('sha256');
for (const file of [...sources.sort(), 'scripts/build.mjs', 'tsconfig.json', 'package.json', 'package-lock.json'])
  buildHash.update(file).update(readFileSync(file));
const buildId = buildHash.digest('hex').slice(0, 16);
// Every npm script builds first. This is written last, so it marks a build that is whole.
const BUILT = `dist/.${buildId}`;
if (existsSync(BUILT)) process.exit();

const define = {
  QUICKSAVE_VERSION: JSON.stringify(version),
  QUICKSAVE_BUILD: JSON.stringify(buildId),
};

const shared = {
  define,
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  logLevel: 'warning',
  loader: { '.md': 'text', '.mjs': 'text', '.css': 'text', '': 'text' },
};

// CommonJS starts fastest, and a file costs time to compile even where none of it runs. So each of these is a file
// of its own, which the others require when they need it: an ordinary tool call's hook loads only the first two.
const PARTS = {
  'src/bin.ts': 'cli',
  'src/hooks/main.ts': 'hook',
  'src/shell/read-shell.ts': 'shell',
  'src/project/hooked/events.ts': 'hook-work',
  'src/project/hooked/routine.ts': 'hook-routine',
  'src/continuity/brief.ts': 'brief',
  'src/plan/compile.ts': 'plan',
  'src/cli/main.ts': 'commands',
  'src/workspace/sqlite/helper.ts': 'sqlite-helper',
};

// Packages of many files, which load several times as fast as one file from the code cache.
const PACKAGE_PARTS = ['commander', 'yaml', 'zod'];

// What a bundle never calls for, among the modules that are imported on demand: `importer -> module`.
const EXPORT_AND_LOAD =
  /(bucket|project-site)\.ts -> .*\/(check|travel|carry|pack|arrive|verify|load\/plan|savefile\/read)\.ts$/;
const WIRING_AND_SETUP = /adapter\.ts -> .*\/(wiring|setup)\.ts$/;
const HEADLESS = /adapter\.ts -> .*\/headless\.ts$/;
const NOT_FOR_HOOKS = [
  HEADLESS,
  EXPORT_AND_LOAD,
  /bucket\.ts -> .*\/load\/apply\.ts$/,
  /adapter\.ts -> .*\/transfer\.ts$/,
];
const LEFT_OUT = {
  'hook-work': NOT_FOR_HOOKS,
  'hook-routine': [...NOT_FOR_HOOKS, WIRING_AND_SETUP, /hooked\/events\.ts -> .*\/(start|journal|setup\/\w+)\.ts$/],
  // `commands` again, for `quicksave save` alone. It may have to finish a killed load.
  save: [
    EXPORT_AND_LOAD,
    /^src\/(cli\/.*|project\/(project|effects|memory\/memories|keys|(plan|runs|remotes|sessions|browse)\/operations)\.ts) ->/,
    WIRING_AND_SETUP,
    HEADLESS,
  ],
};

const sourceOf = (path) => relative('.', path).replaceAll('\\', '/').replace(/\.js$/, '.ts');

const otherParts = (name) => ({
  name: 'other-parts',
  setup({ onResolve }) {
    onResolve({ filter: new RegExp(`^(${PACKAGE_PARTS.join('|')})$`) }, ({ path }) => ({
      path: `./${path}.cjs`,
      external: true,
    }));
    onResolve({ filter: /^\..*\.js$/ }, ({ path, resolveDir, importer, kind }) => {
      const source = sourceOf(resolve(resolveDir, path));
      const isUnused =
        kind !== 'import-statement' && LEFT_OUT[name]?.some((rule) => rule.test(`${sourceOf(importer)} -> ${source}`));
      const part = isUnused ? 'left-out' : PARTS[source];
      if (name === 'hook-routine' && part === 'hook-work') return;
      return part && { path: `./${part}.cjs`, external: true };
    });
  },
});

// Hooks need these ES modules, which take several times as long to load from their own packages.
const BUNDLED = ['unbash', 'stemmer'];
const licenceOf = (name, file = 'LICENSE') =>
  `/* Includes ${name}.\n${readFileSync(`node_modules/${name}/${file}`, 'utf8')}*/`;
const stemmerLicence = licenceOf('stemmer', 'license');
const BANNERS = {
  cli: '#!/usr/bin/env node',
  'hook-work': stemmerLicence,
  'hook-routine': stemmerLicence,
  commands: stemmerLicence,
  save: stemmerLicence,
  shell: licenceOf('unbash'),
};

const commonJs = { ...shared, format: 'cjs', minifyWhitespace: true, minifySyntax: true };

/** The page is one file, so the licences of the packages in it go beside it. */
async function buildPage() {
  const { metafile } = await build({
    entryPoints: { page: 'src/ui/page/main.tsx' },
    outdir: 'dist/ui',
    bundle: true,
    format: 'esm',
    minify: true,
    metafile: true,
    logLevel: 'warning',
  });
  const folders = Object.keys(metafile.inputs).flatMap((path) => /.*node_modules\/[^/]+/.exec(path)?.[0] ?? []);
  const licences = [...new Set(folders)].map((folder) => {
    const file = readdirSync(folder).find((name) => /^licen[sc]e/i.test(name));
    return `${basename(folder)}\n\n${readFileSync(join(folder, file), 'utf8')}`;
  });
  writeFileSync('dist/ui/LICENSES.txt', licences.join('\n\n'));
}

rmSync('dist', { recursive: true, force: true });
await Promise.all([
  buildPage(),
  ...[...Object.entries(PARTS), ['src/cli/main.ts', 'save']].map(([source, name]) =>
    build({
      ...commonJs,
      entryPoints: [source],
      outfile: `dist/${name}.cjs`,
      external: Object.keys(dependencies).filter((one) => !BUNDLED.includes(one)),
      plugins: [otherParts(name)],
      supported: { 'dynamic-import': false },
      banner: { js: BANNERS[name] ?? '' },
      define: { ...define, 'import.meta.url': '__filename' },
    }),
  ),
  ...PACKAGE_PARTS.map((name) =>
    build({ ...commonJs, entryPoints: [locate(name)], outfile: `dist/${name}.cjs`, banner: { js: licenceOf(name) } }),
  ),
  build({
    ...shared,
    entryPoints: { index: 'src/index.ts', langgraph: 'src/langgraph/index.ts' },
    outdir: 'dist',
    format: 'esm',
    packages: 'external',
    splitting: true,
    chunkNames: 'chunks/[name]-[hash]',
  }),
]);
chmodSync('dist/cli.cjs', 0o755);
execFileSync(process.execPath, [locate('typescript/bin/tsc'), '--noCheck'], {
  stdio: 'inherit',
});
writeFileSync(BUILT, '');

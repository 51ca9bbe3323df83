// How many secrets are caught, and how much that is ordinary is redacted or withheld.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { printFigure, printHeading, printTarget } from './report.mjs';
import { score } from './secrets/score.mjs';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const MAX_SOURCE_BYTES = 1_000_000;

const percent = ({ rate, samples }) => `${(100 * rate).toFixed(1)}% of ${samples} samples`;

/** The rules are no part of the library's interface, so they are bundled on their own. */
async function loadRules(folder) {
  const outfile = join(folder, 'rules.cjs');
  const modules = [
    'secrets/filter',
    'secrets/credential-files',
    'model/secrets',
    'agents/rewrite',
    'sessions/printed-secrets',
  ];
  const contents = modules.map((name) => `export * from './src/${name}.ts';`).join('\n');
  // SQLite's driver is native, so it stays where it is installed.
  const driver = createRequire(import.meta.url).resolve('@photostructure/sqlite');
  const native = { alias: { '@photostructure/sqlite': driver }, external: [driver] };
  await build({
    stdin: { contents, resolveDir: ROOT },
    ...native,
    bundle: true,
    platform: 'node',
    outfile,
    logLevel: 'error',
  });
  return createRequire(import.meta.url)(outfile);
}

const filesUnder = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name));

function benchRealSource({ ProjectSecrets, secretsInFile }) {
  const folder = join(ROOT, 'node_modules');
  const filter = new ProjectSecrets([]);
  const files = filesUnder(folder).filter((path) => statSync(path).size < MAX_SOURCE_BYTES && !path.endsWith('.map'));
  const withheld = files.filter(
    (path) => secretsInFile(relative(folder, path), [readFileSync(path)], filter).length > 0,
  );
  printFigure("files of this project's dependencies that would be withheld", `${withheld.length} of ${files.length}`);
}

function benchRealSessions({ ProjectSecrets, printedSecrets, redact }, corpus) {
  const rules = {
    toolData: [],
    nestedJson: ['arguments'],
    isOpaque: ({ key }) => /signature|encrypted/i.test(key ?? ''),
  };
  const files = filesUnder(corpus).filter((name) => /\.jsonl?$/.test(name));
  const filter = new ProjectSecrets(files.flatMap((path) => [...printedSecrets([readFileSync(path)])]));
  for (const path of files) Array.from(redact(rules, path, [readFileSync(path)], filter));
  printFigure('redactions in recorded sessions', `${filter.redactions} in ${files.length} files`);
}

export async function benchSecrets(folder) {
  const rules = await loadRules(folder);
  for (const half of ['tuning', 'held-out']) {
    printHeading(`Secrets: the ${half} samples`);
    const { secrets, ordinaryText, ordinaryFiles } = score(rules, half);
    printTarget({
      name: 'secrets caught',
      measured: percent(secrets),
      target: 'at least 98%',
      met: secrets.rate >= 0.98,
    });
    printFigure('ordinary text redacted', percent(ordinaryText));
    printTarget({
      name: 'ordinary files withheld',
      measured: percent(ordinaryFiles),
      target: 'none',
      met: ordinaryFiles.rate === 0,
    });
  }
  printHeading('Secrets: false alarms');
  benchRealSource(rules);
  if (process.env.QUICKSAVE_CORPUS) benchRealSessions(rules, process.env.QUICKSAVE_CORPUS);
}

// Compares each entry point's types with its report in api/. With --update, it rewrites the reports.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { CompilerState, Extractor, ExtractorConfig } from '@microsoft/api-extractor';

const { update = false } = parseArgs({ options: { update: { type: 'boolean' } } }).values;
const { name, exports } = JSON.parse(readFileSync('package.json', 'utf8'));
const entries = Object.entries(exports).filter(([, { types }]) => types);
const scratch = mkdtempSync(join(tmpdir(), 'quicksave-api-'));
const unreported = { logLevel: 'none', addToApiReportFile: false };

const configs = entries.map(([path, { types }]) =>
  ExtractorConfig.prepare({
    packageJsonFullPath: resolve('package.json'),
    configObject: {
      projectFolder: resolve('.'),
      mainEntryPointFilePath: resolve(types),
      compiler: { tsconfigFilePath: resolve('tsconfig.json') },
      newlineKind: 'lf',
      apiReport: {
        enabled: true,
        reportFileName: basename(join(name, path)),
        reportFolder: resolve('api'),
        reportTempFolder: scratch,
        // A type is part of the surface whether or not it has been given a name to import. The other entry
        // points take a Project, and would repeat all of it.
        includeForgottenExports: path === '.',
      },
      messages: {
        extractorMessageReporting: Object.fromEntries(
          ['ae-forgotten-export', 'ae-missing-release-tag', 'ae-undocumented'].map((id) => [id, unreported]),
        ),
      },
    },
  }),
);

const additionalEntryPoints = configs.map((config) => config.mainEntryPointFilePath);
const compilerState = CompilerState.create(configs[0], { additionalEntryPoints });
const results = configs.map((config) => Extractor.invoke(config, { localBuild: update, compilerState }));
rmSync(scratch, { recursive: true });
if (!results.every(({ succeeded }) => succeeded)) {
  console.error('The public API has changed. If that is meant, run `npm run api`, and commit the reports.');
  process.exitCode = 1;
}

import { byName, wordSet } from './call.js';

/** A program that runs the command given after its own options. */
export interface Wrapper {
  /** The subcommands with which it does so. Without any, it always does. */
  verbs?: RegExp;
  valued?: ReadonlySet<string>;
  /** Operands of its own before the command, such as a duration. */
  skips?: number;
  /** Options with which it runs nothing. */
  inertWith?: string[];
  /** Options whose value is the folder to run in. */
  folderFrom?: string[];
  /** Options whose value is a script to run. */
  scriptFrom?: string[];
}

const PACKAGE_OPTIONS = '-p --package -c --call -w --workspace --prefix --registry';
const UV_OPTIONS = `--with --with-requirements --with-editable --from -p --python --project --directory --package --extra
  --group --env-file --index --index-url --spec -C`;

export const CONTAINER_OPTIONS = wordSet(`-e --env --env-file -u --user -w --workdir -v --volume -p --publish --name
  --network --net --entrypoint --platform --mount -l --label -m --memory --cpus -h --hostname --add-host --gpus --pull
  --restart --index --cap-add --cap-drop --device --tmpfs --shm-size --ulimit --security-opt --link`);
export const CONTAINER_GLOBAL_OPTIONS = wordSet(`-f --file -p --project-name --profile --env-file --project-directory
  -H --host -c --context`);
export const SSH_OPTIONS = wordSet('-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w');
export const SHELLS = wordSet('sh bash zsh dash ksh ash mksh fish csh tcsh nu');

/** Tools that `pnpm`, `yarn` and `bun` run by name, as they would a script. */
export const PACKAGE_BINARIES = wordSet(`vitest jest mocha ava playwright cypress prisma knex sequelize sequelize-cli
  typeorm drizzle-kit supabase vercel netlify wrangler serverless sls cdk firebase changeset lerna semantic-release
  vsce rimraf dotenv cross-env tsx turbo nx quicksave`);

export const WRAPPERS = byName<Wrapper>({
  'sudo doas': {
    valued: wordSet('-u --user -g --group -h --host -p --prompt -C -D --chdir -R -r -t -T -U'),
    inertWith: ['-l', '--list', '-e', '-v'],
    folderFrom: ['-D', '--chdir'],
  },
  env: { valued: wordSet('-u --unset -C --chdir -S --split-string'), folderFrom: ['-C', '--chdir'] },
  command: { inertWith: ['-v', '-V'] },
  'builtin nohup setsid cross-env busybox corepack': {},
  exec: { valued: wordSet('-a') },
  time: { valued: wordSet('-f --format -o --output') },
  'nice ionice': { valued: wordSet('-n --adjustment -c') },
  'timeout gtimeout': { valued: wordSet('-s --signal -k --kill-after'), skips: 1 },
  flock: { valued: wordSet('-w --timeout -E'), skips: 1 },
  stdbuf: { valued: wordSet('-i -o -e --input --output --error') },
  xargs: { valued: wordSet('-I -n -P -L -d -a -E -s --max-args --max-procs --delimiter --arg-file') },
  'xvfb-run': { valued: wordSet('-s -n --server-args') },
  'npx bunx pnpx': { valued: wordSet(PACKAGE_OPTIONS), scriptFrom: ['-c', '--call'] },
  npm: { verbs: /^(exec|x)$/, valued: wordSet(PACKAGE_OPTIONS), scriptFrom: ['-c', '--call'] },
  'pnpm yarn bun': {
    verbs: /^(exec|dlx|x)$/,
    valued: wordSet('-p --package -F --filter -C --dir --cwd'),
    folderFrom: ['-C', '--dir', '--cwd'],
  },
  uvx: { valued: wordSet(UV_OPTIONS) },
  'uv poetry pipenv pdm pipx hatch': { verbs: /^run$/, valued: wordSet(UV_OPTIONS), folderFrom: ['--directory'] },
  'conda mamba micromamba': { verbs: /^run$/, valued: wordSet('-n --name -p --prefix') },
  bundle: { verbs: /^exec$/ },
  coverage: { verbs: /^run$/, valued: wordSet('--source --rcfile --include --omit') },
  'c8 nyc': { valued: wordSet('-r --reporter') },
  dotenv: { valued: wordSet('-e -f -v -c') },
});

import type { EffectKind } from '../model/action.js';

export interface EffectRule {
  kind: EffectKind;
  programs: string;
  /** Matches the start of the operands, joined by spaces. */
  verbs: RegExp;
  /** Must match the whole argument list, joined by spaces. */
  needs?: RegExp;
  /** Must not match it. */
  unless?: RegExp;
  /** The manifest that holds the version. */
  manifest?: string;
  /** Options that name a file to send. */
  fileOptions?: string[];
  longNames?: Record<string, string>;
  /** The name under which programs that do the same thing are recorded. */
  family?: string;
}

const anyOf = (patterns: string) => `(${patterns.trim().split(/\s+/).join('|').replaceAll('_', ' ')})`;
/** Alternatives are separated by spaces, and `_` stands for a space within one. */
const verbs = (patterns: string) => new RegExp(`^${anyOf(patterns)}(?= |$)`);
const option = (patterns: string) => new RegExp(`(^| )${anyOf(patterns)}(?=[ =]|$)`);

const rule =
  (kind: EffectKind) =>
  (programs: string, patterns: string, more: Partial<EffectRule> = {}): EffectRule => ({
    kind,
    programs,
    verbs: patterns === ALWAYS ? /^/ : verbs(patterns),
    ...more,
  });
const ALWAYS = '*';
/** The program with no subcommand at all. */
const ALONE = '$';
const [publish, deploy, migration, message] = [rule('publish'), rule('deploy'), rule('migration'), rule('message')];

const NODE = { manifest: 'package.json' };
const PYTHON = { manifest: 'pyproject.toml' };
const KUBERNETES_NAMES = { '-n': '--namespace', '-f': '--filename' };
const CLOUD_GROUPS =
  '(?!config_|auth_|components_|extension_|account_|help_)((?!list_|describe_|show_)[a-z][\\w-]*_){1,4}?';
const CLOUD_VERBS =
  anyOf(`create delete update deploy set add remove start stop restart reset resize patch import submit
  publish upload execute enable disable up swap (add|remove|set|update|delete|upload)-[\\w-]+ config-zip rm`);
const AWS_VERBS = anyOf(`create delete put update modify run start stop reboot terminate attach detach associate
  disassociate register deregister authorize revoke publish send invoke deploy execute set add remove tag untag enable
  disable restore import change cancel purge batch-write transact-write`);
const UPLOADS = / (s3|gs):\/\/\S*( -\S+( [^-\s]\S*)?){0,20}$/;
const RAILS_TASKS = `(\\S+_){0,4}db:(migrate(:(up|down|redo|reset))?|rollback|seed|reset|setup|prepare|drop|create|schema:load)`;

export const EFFECT_RULES: EffectRule[] = [
  publish('npm pnpm yarn bun', '(npm_)?(un)?publish deprecate dist-tags?_(add|rm) workspace_\\S+_(npm_)?publish', {
    ...NODE,
    family: 'npm',
  }),
  publish('changeset lerna vsce ovsx jsr', '(un)?publish', NODE),
  publish('semantic-release release-it', `${ALONE} publish major minor patch`, { ...NODE, unless: option('-d') }),
  publish('deno', 'publish', { manifest: 'deno.json' }),
  publish('cargo', '(\\+\\S+_)?(publish|yank)', { manifest: 'Cargo.toml', unless: option('-n') }),
  publish('twine', 'upload', PYTHON),
  publish('uv poetry flit hatch pdm maturin', 'publish', PYTHON),
  publish('gem', 'push yank'),
  publish('docker podman buildah docker-compose', '((image|manifest|compose)_)?push', { family: 'docker' }),
  publish('docker', '(buildx_)?(build|bake)', { needs: option('--push') }),
  publish('helm', 'push', { manifest: 'Chart.yaml' }),
  publish('mvn mvnw', '(\\S+_){0,4}(deploy(:\\S+)?|release:perform)', { manifest: 'pom.xml', family: 'mvn' }),
  publish('gradle gradlew', '(\\S+_){0,4}(\\S*:)?publish(?!\\w*MavenLocal)\\w*', {
    manifest: 'gradle.properties',
    family: 'gradle',
    unless: option('-m'),
  }),
  publish('nuget dotnet', '(nuget_)?push'),
  publish('mix', 'hex\\.publish', { manifest: 'mix.exs' }),
  publish('dart flutter', 'pub_publish', { manifest: 'pubspec.yaml' }),
  publish('goreleaser', `${ALONE} release`, { unless: option('--snapshot --skip[-=_]publish') }),

  deploy(
    'kubectl oc',
    `apply(?!_view) create delete patch replace scale autoscale set edit label annotate expose run drain cordon uncordon
    taint rollout_(restart|undo|pause|resume)`,
    { fileOptions: ['--filename'], longNames: KUBERNETES_NAMES, unless: option('--local') },
  ),
  deploy('helm', 'install upgrade uninstall delete rollback', {
    fileOptions: ['--values'],
    longNames: { '-n': '--namespace', '-f': '--values' },
  }),
  deploy('terraform tofu terragrunt', '(run-all_)?(apply|destroy) import taint untaint state_(rm|mv|push)', {
    fileOptions: ['-var-file'],
  }),
  deploy('pulumi', 'up update destroy import', { unless: option('--preview-only') }),
  deploy('vercel', `${ALONE} \\.\\S* deploy redeploy promote rollback remove rm (env|alias|domains|dns)_(add|rm|set)`, {
    unless: option('-v'),
  }),
  deploy('netlify netlify-cli', 'deploy env:(set|unset|import) sites:(create|delete)'),
  deploy(
    'fly flyctl',
    'deploy launch scale_(count|vm|memory) secrets_(set|unset|import) apps_(create|destroy|restart)',
    { family: 'fly', unless: option('--build-only') },
  ),
  deploy('wrangler', '((pages|versions)_)?(deploy|publish) delete rollback (secret|kv[_:]key|r2_object)_(put|delete)', {
    unless: option('--local'),
  }),
  deploy('serverless sls', 'deploy(?!_list) remove rollback', { family: 'serverless' }),
  deploy('sam cdk aws-cdk', 'deploy destroy delete sync bootstrap'),
  deploy('firebase firebase-tools', 'deploy \\S+:(deploy|delete|set|disable)'),
  deploy(
    'heroku',
    'create restart rollback run \\S+:(set|unset|scale|create|destroy|restart|rollback|push|release|promote|reset|on|off)',
  ),
  deploy('supabase', 'functions_(deploy|delete) secrets_(set|unset)'),
  deploy('aws', `(?!configure_|logs_(start|stop)-)\\S+_${AWS_VERBS}(-\\S+)? s3_(rm|mb|rb|mv)`, {
    unless: option('help --generate-cli-skeleton'),
  }),
  deploy('aws gcloud gsutil', '((s3|storage)_)?(cp|sync|rsync)', { needs: UPLOADS }),
  deploy('gsutil', 'rm mv mb rb'),
  deploy('gcloud az', CLOUD_GROUPS + CLOUD_VERBS),
  deploy('ansible-playbook', ALWAYS, { unless: option('--check -C --syntax-check --list-\\w+') }),
  deploy('docker', 'stack_(deploy|rm) service_(create|update|rm|scale)'),

  migration('prisma', 'migrate_(deploy|dev|reset|resolve) db_(push|seed|execute)', { unless: option('--create-only') }),
  migration('rails rake', RAILS_TASKS, { family: 'rails' }),
  migration('alembic', 'upgrade downgrade stamp', { unless: option('--sql') }),
  migration('manage.py django-admin django', 'migrate flush loaddata', {
    family: 'django',
    unless: option('--plan --check'),
  }),
  migration('flask', 'db_(upgrade|downgrade|stamp)', { unless: option('--sql') }),
  migration('knex', 'migrate:(latest|up|down|rollback) seed:run'),
  migration('sequelize sequelize-cli', 'db:(migrate|seed)(:undo)?(:all)? db:(create|drop)', { family: 'sequelize' }),
  migration('typeorm typeorm-ts-node-commonjs typeorm-ts-node-esm', 'migration:(run|revert) schema:(sync|drop)', {
    family: 'typeorm',
  }),
  migration('drizzle-kit', 'migrate push(:\\w+)?'),
  migration('flyway', 'migrate clean undo baseline repair'),
  migration('liquibase', '(update|rollback)(-?(count|to-?tag|to-?date|Count|ToTag|ToDate))? drop-?[aA]ll'),
  migration('goose', '(\\S+_){0,8}(up|up-by-one|up-to|down|down-to|redo|reset)', { unless: option('create') }),
  migration('dbmate migrate', 'up down migrate rollback drop'),
  migration('sqlx diesel', '(migrate|migration)_(run|revert|redo) database_(reset|drop|setup)'),
  migration('artisan', 'migrate(:(fresh|refresh|reset|rollback))? db:(seed|wipe)', { unless: option('--pretend') }),
  migration('mix', 'ecto\\.(migrate|rollback|reset|setup|drop|create)'),
  migration('supabase', 'db_(push|reset) migration_(up|repair)'),
  migration('wrangler', 'd1_migrations_apply', { unless: option('--local') }),
  migration('dotnet', 'ef_database_(update|drop)'),

  message('mail mailx mutt', '\\S+', { family: 'mail', unless: option('-f -H') }),
  message('sendmail msmtp', ALWAYS, { family: 'mail', unless: option('-bp -bv') }),
];

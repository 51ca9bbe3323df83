// Decides what one command does outside the project's files.
import { byName, type Call, type Effect, wordSet } from './call.js';
import { EFFECT_RULES, type EffectRule } from './effect-rules.js';
import { forgeEffect } from './forge.js';
import { pushEffect } from './git.js';
import { httpEffects } from './http.js';
import { inlineRequest } from './inline-code.js';
import { normalForm, renamed, sentFiles, withInput } from './normal-form.js';
import { guessArguments, has, readArguments, splitAt, valuesOf } from './options.js';
import { normalSql, sqlWrites } from './sql.js';
import { nameWords, tasksOf, withoutInterpreter } from './tasks.js';

const RULES_BY_PROGRAM = new Map<string, EffectRule[]>();
for (const rule of EFFECT_RULES) {
  for (const program of wordSet(rule.programs))
    RULES_BY_PROGRAM.set(program, [...(RULES_BY_PROGRAM.get(program) ?? []), rule]);
}

function ruleEffect(call: Call, rule: EffectRule): Effect | null {
  const line = call.args.join(' ');
  if (rule.unless?.test(line) || rule.needs?.test(line) === false) return null;
  const read = renamed(guessArguments(call.args), rule.longNames ?? {});
  // An unknown switch may have been taken to own the verb after it, so both readings are tried.
  const plainWords = call.args.filter((word) => !word.startsWith('-'));
  const verb = (rule.verbs.exec(read.operands.join(' ')) ?? rule.verbs.exec(plainWords.join(' ')))?.[0];
  if (verb === undefined) return null;
  return {
    kind: rule.kind,
    target: `${rule.family ?? call.program} ${verb}`.trim(),
    payload: withInput(call, normalForm(call, read)),
    files: sentFiles(call, [...(rule.manifest ? [rule.manifest] : []), ...valuesOf(read, ...(rule.fileOptions ?? []))]),
  };
}

const SHIPPING_WORDS = wordSet('deploy release publish');
const MIGRATING_WORDS = wordSet('migrate migration migrations');
const DATABASE_TASK = /^db (push|seed|reset|rollback)$/;
const ASKING_SUBCOMMAND = /^(status|list|help|plan|check|create|generate|new|version)$/;
/** With one of these in its name, a task prepares for the job or reports on it. */
const HARMLESS_WORDS = wordSet(`test tests spec check lint verify validate dry dryrun build pre prepare notes status
  list show plan diff generate gen create make new help config utils`);

function taskKind(words: string[]): 'migration' | 'deploy' | null {
  if (words.some((word) => HARMLESS_WORDS.has(word))) return null;
  if (words.some((word) => MIGRATING_WORDS.has(word)) || DATABASE_TASK.test(words.join(' '))) return 'migration';
  return words.some((word) => SHIPPING_WORDS.has(word)) ? 'deploy' : null;
}

function taskEffect(call: Call): Effect | null {
  const task = tasksOf(call).find((one) => taskKind(nameWords(one)));
  const kind = task && taskKind(nameWords(task));
  if (!task || !kind || /^(1|true|yes)$/.test(call.env.DRY_RUN ?? '')) return null;
  const { args } = withoutInterpreter(call);
  const read = guessArguments(args.filter((word) => ![task.name, 'run', 'run-script', '-s'].includes(word)));
  // The other operands of make and rake are more tasks, not a subcommand.
  if (ASKING_SUBCOMMAND.test(read.operands[0] ?? '') && !/ake$/.test(task.runner)) return null;
  const isPackageScript = /^(npm|pnpm|yarn|bun)$/.test(task.runner);
  return {
    kind,
    target: `${isPackageScript ? 'npm run' : task.runner} ${task.name}`.trim(),
    payload: normalForm(call, read),
    files: isPackageScript && kind === 'deploy' ? ['package.json'] : [],
  };
}

interface SqlClient {
  sqlOptions: string[];
  valued: ReadonlySet<string>;
  longNames: Record<string, string>;
}

const SQL_CLIENTS = byName<SqlClient>({
  psql: {
    sqlOptions: ['-c', '--command'],
    valued: wordSet('-c --command -f --file -h --host -p --port -U --username -d --dbname -v --set -o -F -P'),
    longNames: { '-h': '--host', '-p': '--port', '-d': '--dbname' },
  },
  'mysql mariadb': {
    sqlOptions: ['-e', '--execute'],
    valued: wordSet('-e --execute -h --host -P --port -u --user -D --database -S --socket'),
    longNames: { '-h': '--host', '-P': '--port', '-D': '--dbname', '--database': '--dbname' },
  },
});

function sqlEffect(call: Call): Effect | null {
  const client = SQL_CLIENTS.get(call.program);
  if (!client) return null;
  const args = call.args.filter((word) => call.program === 'psql' || !word.startsWith('-p'));
  const read = renamed(readArguments(args, client.valued), client.longNames);
  const scripts = [...valuesOf(read, ...client.sqlOptions), ...(call.input ? [call.input.text] : [])];
  const sql = scripts.map(normalSql).join('; ');
  // A file cannot be read from here, and most that are fed to a database change it.
  const files = sentFiles(call, valuesOf(read, '-f', '--file'));
  if (!scripts.some(sqlWrites) && files.length === 0 && call.input?.isLiteral !== false) return null;
  const place = [
    ...valuesOf(read, '--host'),
    ...valuesOf(read, '--port'),
    ...valuesOf(read, '--dbname'),
    ...read.operands,
  ];
  const target = [call.program, ...place.map((word) => word.replace(/(?<=:\/\/)[^/@]*@/, ''))].join(' ');
  return {
    kind: 'migration',
    target,
    payload: `${normalForm(call, { options: [], operands: [] })} ${sql}`.trim(),
    files,
  };
}

const COPIERS = byName({
  scp: wordSet('-c -F -i -J -l -o -P -S'),
  rsync: wordSet(
    '-e --rsh -f --filter --exclude --include --exclude-from --files-from --port --chmod --chown --rsync-path',
  ),
});

/** The sources and destination of scp or rsync. Null for any other program, and for a dry run. */
export function readCopy({ program, args }: Call) {
  const valued = COPIERS.get(program);
  const read = readArguments(args, valued);
  const destination = read.operands.at(-1) ?? '';
  if (!valued || read.operands.length < 2 || has(read, '-n', '--list-only')) return null;
  const deletes = read.options.some(([name]) => /^--(del|remove-source-files)/.test(name));
  return { sources: read.operands.slice(0, -1), destination, isRemote: /^[^/:]+:/.test(destination), deletes };
}

function copyEffect(call: Call): Effect | null {
  const copy = readCopy(call);
  if (!copy?.isRemote) return null;
  const [host, path] = splitAt(copy.destination, ':');
  const sources = copy.sources.map((source) => source.replace(/^\.\/(?=.)/, '')).sort();
  return {
    kind: 'deploy',
    target: `${host.toLowerCase()}:${path}`,
    payload: [...sources, ...(copy.deletes ? ['--delete'] : [])].join(' '),
    files: sources.filter((source) => !/[*?$:]|\/$|^\.$/.test(source)),
  };
}

function listedEffect(call: Call): Effect | null {
  for (const rule of RULES_BY_PROGRAM.get(call.program) ?? []) {
    const effect = ruleEffect(call, rule);
    if (effect) return effect;
  }
  return null;
}

/** `refChanges` are the earlier commands of the script that moved a git ref. */
export function effectsOf(call: Call, refChanges: string[]): Effect[] {
  if (call.meaning) return call.meaning.effect ? [call.meaning.effect] : [];
  const effect =
    pushEffect(call, refChanges) ??
    forgeEffect(call) ??
    sqlEffect(call) ??
    copyEffect(call) ??
    inlineRequest(call) ??
    listedEffect(withoutInterpreter(call)) ??
    taskEffect(call);
  return effect ? [effect] : httpEffects(call);
}

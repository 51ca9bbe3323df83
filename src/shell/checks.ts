import { byName, type Call } from './call.js';
import { nameWords, tasksOf, withoutInterpreter } from './tasks.js';

/** The subcommand that runs tests, looked for in the words that are not options. An empty match means none is needed. */
const TEST_RUNNERS = byName({
  'jest mocha ava pytest py.test unittest tox nox rspec phpunit pest ctest bats behave': /^/,
  vitest: /^(?!(watch|dev|list|init|bench)\b)/,
  'playwright deno go dotnet rails mix swift flutter dart bazel manage.py artisan hatch': /^test(?=[ :]|$)/,
  cargo: /(?<=^(\+\S{1,40} )?)(test|nextest(?= run))(?= |$)/,
  'mvn mvnw': /(?<=^| )(test|verify)(?= |$)/,
  'gradle gradlew': /(?<=^|[ :])(test|check)(?= |$)/,
});
const RUNS_NO_TESTS =
  /^(--(version|collect-only|co|list(-?[tT]ests)?|listenvs|watch(All)?|ui|no-run|showConfig|fixtures|markers|show-only)(=true)?|-list|-DskipTests(=true)?)$/;
const WATCHES_WITH_W = /^(vitest|mocha|ava)$/;
const NOT_A_TEST_RUN = /^(watch|ui|dev|debug|setup|build|gen|generate|data|server|utils|helpers?)$/;

function testTask(call: Call): string | null {
  for (const task of tasksOf(call)) {
    const { runner, name } = task;
    const words = nameWords(task);
    if (words.some((word) => NOT_A_TEST_RUN.test(word))) continue;
    if (!runner) {
      if (/^((run|all|unit) ?)?tests?( (all|unit|e2e|integration))?$/.test(words.join(' '))) return name;
    } else if (/^tests?$/.test(words[0] ?? '') || name === 'check') {
      const needsRun = /^(npm|pnpm|yarn|bun)$/.test(runner) && name !== 'test';
      return `${runner} ${needsRun ? 'run ' : ''}${name}`;
    }
  }
  return null;
}

/** The runner's name, such as `npm test`, if the command runs tests to their end. */
export function testRunner(call: Call): string | null {
  if (call.elsewhere?.mayShareFiles === false || call.args.some((word) => RUNS_NO_TESTS.test(word))) return null;
  if (/^(node|tsx)$/.test(call.program) && call.args.includes('--test')) return `${call.program} --test`;
  const { program, args } = withoutInterpreter(call);
  if (WATCHES_WITH_W.test(program) && args.includes('-w')) return null;
  const words = args.filter((word, at) => !word.startsWith('-') && args[at - 1] !== '-x');
  const verb = TEST_RUNNERS.get(program)?.exec(words.join(' '))?.[0];
  return verb === undefined ? testTask(call) : `${program} ${verb}`.trim();
}

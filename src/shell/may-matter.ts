// Runs on every tool call, so it imports nothing. It only has to rule commands out: the parser has the last word.

const anyWord = (words: string) => new RegExp(`(?<![a-z\\d])(${words.trim().split(/\s+/).join('|')})(?![a-z\\d])`, 'i');

const OUTSIDE_WORDS = `push (un)?publish\\w* deploy\\w* release migrat\\w+ db upload curl wget xhs? https?(?!:) gh glab
  mailx? sendmail send_message mutt msmtp post put patch delete urlopen deprecate dist-tags? yank twine goreleaser kubectl oc helm
  terraform tofu terragrunt pulumi vercel netlify fly(ctl)? wrangler serverless sls sam cdk firebase heroku aws gcloud
  gsutil az ansible scp rsync alembic flyway liquibase goose dbmate sqlx diesel knex sequelize typeorm ecto supabase
  psql mysql mariadb flush loaddata database service pwsh powershell`;
const DESTROYING_WORDS = `rm(tree|Sync)? unlink(Sync)? shred truncate rimraf trash dd mv cp reset (dist)?clean restore
  checkout switch stash rebase abort remove submodule`;
const MATTERS = anyWord(`${OUTSIDE_WORDS} ${DESTROYING_WORDS}`);
const CHECKS = /test|spec|check(?!out)|verify|jest|mocha|behave|phpunit|\b(ava|tox|nox|bats|pest|t)\b/i;

/** The parser may give up on a command this long or this nested, and then assumes the worst. */
const mayBeUnreadable = (command: string) => command.length > 10_000 || command.split(/[({]|eval|sh -/).length > 9;

// The shell reads `r''m` and `\rm` as `rm`, yet `\n` in printf's text separates words.
const mentions = (pattern: RegExp, command: string): boolean =>
  [...new Set([command.replace(/\\n/g, ' '), command.replace(/\\\n|['"\\]/g, '')])].some((text) => pattern.test(text));

/** False only if the command has no outside action and destroys nothing. */
export const mayMatter = (command: string): boolean => mayBeUnreadable(command) || mentions(MATTERS, command);

/** False only if none of the plan's patterns names the command. */
export const mayMatch = (command: string, patterns: readonly string[]): boolean =>
  patterns.length > 0 &&
  mentions(
    new RegExp(
      patterns
        .join(' ')
        .match(/[a-z\d]+/gi)
        ?.join('|') ?? '',
    ),
    command,
  );

/** False only if the command runs no tests. */
export const mayBeCheck = (command: string): boolean => mentions(CHECKS, command);

// Scores the rules on made-up, model-labelled samples. Tune on `tuning.jsonl`, and do not read `held-out.jsonl`.
//
// A sample is a `text` in a conversation, or in a file at `path`, perhaps in a project whose `.env` is `env`.
// ⟦…⟧ marks its secret, if it has one, and `§a32§` stands for 32 random characters, so that no scanner finds a key here.
import { readFileSync } from 'node:fs';
import { Random } from '../random.mjs';

const [LOWER, DIGITS] = ['abcdefghijklmnopqrstuvwxyz', '0123456789'];
const ALPHANUMERIC = LOWER + LOWER.toUpperCase() + DIGITS;
const ALPHABETS = {
  a: ALPHANUMERIC,
  b: `${ALPHANUMERIC}+/`,
  p: `${ALPHANUMERIC}!#%*+-=@^_`,
  h: `${DIGITS}abcdef`,
  d: DIGITS,
  l: LOWER,
  x: 'x',
  X: 'X',
};
/** Each sample is tried with this many sets of random characters. */
const DRAWS = 20;

function drawn(sample, random) {
  const marked = sample.text.replace(/§(\w)(\d+)§/g, (_, kind, length) =>
    random.many(Number(length), Number(length), () => random.pick(ALPHABETS[kind])).join(''),
  );
  const secret = /⟦(.*)⟧/.exec(marked)?.[1] ?? null;
  return { ...sample, secret, text: marked.replace(/[⟦⟧]/g, ''), env: (sample.env ?? '').replace('⟦⟧', () => secret) };
}

/** A file counts if it is withheld. A secret counts only if no six characters of it are left in a row. */
function isStopped({ ProjectSecrets, secretsInCredentialFile, secretsInFile }, { path, text, secret, env }) {
  const filter = new ProjectSecrets(secretsInCredentialFile('.env', Buffer.from(env)));
  if (path) return secretsInFile(path, [Buffer.from(text)], filter).length > 0;
  const redacted = filter.redact(text, filter.find(text));
  if (secret === null) return redacted !== text;
  const rest = text.replace(secret, '');
  const parts = Array.from({ length: secret.length - 5 }, (_, at) => secret.slice(at, at + 6));
  return parts.every((part) => !redacted.includes(part) || rest.includes(part));
}

/** `rules` has the three exports of `src/` that `isStopped` names. */
export function score(rules, half) {
  const random = new Random(half);
  const lines = readFileSync(new URL(`${half}.jsonl`, import.meta.url), 'utf8')
    .trim()
    .split('\n');
  const trials = lines.flatMap((line) => Array.from({ length: DRAWS }, () => drawn(JSON.parse(line), random)));
  const tally = (some) => {
    const stopped = some.filter((trial) => isStopped(rules, trial));
    return {
      samples: some.length / DRAWS,
      rate: stopped.length / some.length,
      stopped,
      passed: some.filter((one) => !stopped.includes(one)),
    };
  };
  const ordinary = trials.filter(({ secret }) => secret === null);
  return {
    secrets: tally(trials.filter(({ secret }) => secret !== null)),
    ordinaryText: tally(ordinary.filter(({ path }) => !path)),
    ordinaryFiles: tally(ordinary.filter(({ path }) => path)),
  };
}

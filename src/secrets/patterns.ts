// Keys that can be told by their shape: secretlint's rules, and the common kinds that they lack.
import { rules } from '@secretlint/secretlint-rule-preset-recommend';
import type { Secret } from '../model/secrets.js';
import { escapeRegExp } from '../model/text.js';
import { isNamedSecret, isPlaceholder, isWordy } from './values.js';

interface Detector {
  label: string;
  /** Text that every match contains. Most content has none, and so skips the detector. */
  hint: RegExp;
  find(text: string): string[];
}

const ADDRESS_LABEL = 'password in an address';

type Rule = (typeof rules)[number];

/** Runs a rule without secretlint's core, which is asynchronous and keeps a record of every call. */
function secretlint(name: string, label: string, hint: RegExp): Detector {
  const rule = rules.find(({ meta }) => meta.id === `@secretlint/secretlint-rule-${name}`);
  if (!rule) throw new Error(`secretlint has no rule named ${name}`);
  let ranges: (readonly [number, number])[] = [];
  const context = {
    report: ({ range }: { range: readonly [number, number] }) => ranges.push(range),
    createTranslator: () => () => ({}),
  };
  const handlers = rule.create(context as unknown as Parameters<Rule['create']>[0], {});
  const find = (content: string): string[] => {
    ranges = [];
    handlers.file?.({ content, filePath: 'text' } as Parameters<NonNullable<typeof handlers.file>>[0]);
    return ranges.map(([start, end]) => content.slice(start, end));
  };
  return { label, hint, find };
}

/** The secret is the pattern's last group, or else the whole match. */
function shaped(label: string, hint: RegExp, pattern: RegExp): Detector {
  const isReal = (value: string): boolean =>
    !isPlaceholder(value) &&
    !/^[a-z_-]*(password|secret)[a-z_-]*$/i.test(value) &&
    !/(.)\1{15}|^AKIAIOSFODNN7EXAMPLE$|EXAMPLEKEY$/.test(value);
  return {
    label,
    hint,
    find: (text) => Array.from(text.matchAll(pattern), (match) => match.at(-1) ?? '').filter(isReal),
  };
}

/** Gives the key's lines one by one, since tools print them numbered, indented or as separate strings. */
function findPrivateKeys(text: string): string[] {
  const blocks = text.matchAll(
    /-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----((?:(?!-----)[\s\S]){0,16000})(-----END)?/g,
  );
  return Array.from(blocks).flatMap(([, escaped = '', end]) => {
    const body = escaped.replace(/\\+[nr]/g, '\n');
    const isKey = /^[\s\S]{0,300}?(?=[A-Za-z+/]{0,40}\d)[A-Za-z0-9+/]{40}/.test(body);
    const lines = end ? /[A-Za-z0-9+/]{16,}={0,2}|[A-Za-z0-9+/]{6,}={1,2}/g : /[A-Za-z0-9+/]{40,}={0,2}/g;
    return isKey ? (body.match(lines) ?? []) : [];
  });
}

const KEY_DETECTORS: Detector[] = [
  secretlint('github', 'GitHub token', /gh[pousr]_|github_pat_/),
  secretlint('npm', 'npm token', /npm_[A-Za-z0-9_]{36}/),
  secretlint('slack', 'Slack token', /xox[bpaor]-|xapp-|hooks\.slack\.com/),
  secretlint('anthropic', 'Anthropic key', /sk-ant-api/),
  secretlint('openai', 'OpenAI key', /T3BlbkFJ/),
  secretlint('linear', 'Linear key', /lin_api_/),
  secretlint('sendgrid', 'SendGrid key', /SG\.\w/),
  secretlint('shopify', 'Shopify token', /shp(?:pa|ca|at|ss)_/),
  secretlint('1password', '1Password token', /ops_ey/),
  { label: 'private key', hint: /PRIVATE KEY/, find: findPrivateKeys },
  shaped('age identity', /AGE-SECRET-KEY-/, /AGE-SECRET-KEY-(?:PQ-)?1[0-9A-Z]{58}/g),
  shaped('Anthropic key', /sk-ant-/, /sk-ant-[a-z]{2,8}\d\d-[\w-]{20,400}/g),
  shaped(
    'API key',
    /sk-[\w-]{32}/,
    /(?<![\w-])sk-(?!ant-)(?=[\w-]{0,40}[A-Za-z0-9]{20})(?=[A-Za-z_-]{0,200}\d)[\w-]{32,400}/g,
  ),
  shaped('AWS access key', /A[KS]IA/, /(?<![A-Za-z0-9+/])A[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9+/])/g),
  shaped(
    'AWS secret key',
    /ccess_?[Kk]ey|CCESS_?KEY/,
    /secret_?access_?key\\?["']?\s{0,9}(?:[:=]|=>)\s{0,9}\\?["']?([A-Za-z0-9/+]{40})(?![A-Za-z0-9/+])/gi,
  ),
  shaped('Stripe key', /k_(?:live|test)_|whsec_/, /(?<![A-Za-z0-9])(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{20,250}/g),
  shaped(
    'Google key',
    /AIza|GOCSPX-|ya29\./,
    /(?<![A-Za-z0-9+/])(?:AIza[\w-]{35}|GOCSPX-[\w-]{28}|ya29\.[\w-]{40,2000})/g,
  ),
  shaped('GitLab token', /glpat-/, /glpat-[\w-]{20,200}/g),
  shaped('Hugging Face token', /hf_[A-Za-z0-9]{34}/, /(?<!\w)hf_[A-Za-z0-9]{34,60}/g),
  shaped('PyPI token', /pypi-AgE/, /pypi-AgE[\w-]{50,2000}/g),
  shaped('npm token', /_authToken/, /_authToken\s?=\s?["']?([\w+/=.-]{16,500})/g),
  shaped('signed token', /\.eyJ/, /(?<![\w-])eyJ[\w-]{10,2000}\.eyJ[\w-]{10,8000}\.[\w-]{20,2000}/g),
  shaped('bearer token', /Bearer [\w.~+/-]{24}/, /Bearer ((?=[A-Za-z_.~+/-]{0,100}\d)[\w.~+/-]{24,4000}=*)/g),
  shaped(
    ADDRESS_LABEL,
    /:\/\/[^\s/:@"]{0,100}:[^\s/@]{1,200}@/,
    /:\/\/(?!(?<user>\w{1,100}):\k<user>@)[^\s/:@"'`]{0,100}:([^\s/@"'`]{1,200})@[\w[]/g,
  ),
];

/** `DB_PASSWORD=…`, as `env` or `cat` prints it. Source code has many of these, so it marks text but withholds no file. */
const ASSIGNMENT: Detector = {
  label: 'credential',
  hint: /(?:PASS(?:WORD|WD|PHRASE)?|SECRET|TOKEN|KEY)(?:_[A-Z0-9_]{1,30})?=/,
  find: (text) =>
    Array.from(text.matchAll(/(?<!\w)([A-Z][A-Z0-9_]{1,80})=["']?([^\s"'`\\,;()&]{8,500})(?![^\s"'`\\,;&)])/g))
      .filter(([, name = '', value = '']) => ASSIGNMENT.hint.test(`${name}=`) && isNamedSecret(name, value))
      .map(([, , value = '']) => value),
};

/** Credentials on the command line of a request. Manuals and scripts have examples of these, so they withhold no file. */
const IN_REQUESTS = [
  shaped(
    'password in a command',
    / (?:-u|--user)[ =]\\?["']?[^\s:]{1,100}:\S{6}/,
    /\bcurl\b(?:[^\n]|\\\n){0,1000}? (?:-u|--user)[ =]["']?[^\s:"']{1,100}:([^\s"'`$][^\s"'`]{5,200})/g,
  ),
  shaped(
    'key in a header',
    // As one group, these would slow the search for all the hints by a quarter.
    new RegExp(['[Kk]ey', 'KEY', '[Tt]oken', 'TOKEN', ': Basic'].map((name) => `${name}:? [\\w.~+/-]{12}`).join('|')),
    /(?:-H|--header)[ =]["'](?:Authorization: (?:Basic|token)|[\w-]{0,40}(?:key|token):) ([\w.~+/-]{12,4000}=*)["']/gi,
  ),
];

const ALL_DETECTORS = [...KEY_DETECTORS, ...IN_REQUESTS, ASSIGNMENT];

export const ANY_HINT = new RegExp(ALL_DETECTORS.map(({ hint }) => hint.source).join('|'));

export function findByShape(text: string, purpose: 'redact' | 'withhold'): Secret[] {
  if (!ANY_HINT.test(text)) return [];
  const detectors = (purpose === 'redact' ? ALL_DETECTORS : KEY_DETECTORS).filter(({ hint }) => hint.test(text));
  return detectors.flatMap(({ label, find }) => find(text).map((value) => ({ value, label })));
}

const SETTING =
  /(?:^[ \t-]*(?:export |ENV |\/\/\S{0,200}:)?|")([\w.-]{0,80}(?:password|passwd|pass|secret|token|api_?key|_auth))"?[ \t]{0,40}[=:][ \t]{0,40}["']?([^\s"'$({<]{8,500})(?:["']|[ \t]*(?:\r?$|[ \t]#))/gim;
/** Versions, paths, hosts and resource names have no stretch like this. */
const MIXED_RUN = /(?<![A-Za-z0-9])(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z0-9]{8}/;
const LOCAL_HOST = String.raw`@(localhost|127\.0\.0\.1|(\w+\.)?example\.(com|org|net))\b`;

/** Credentials that a settings file assigns outright. Words and references to other variables are passed over. */
export function findAssigned(text: string): Secret[] {
  const settings = Array.from(text.matchAll(SETTING), ([, label = '', value = '']) => ({ label, value }));
  return settings.filter(({ label, value }) => isNamedSecret(label, value) && !isWordy(value) && MIXED_RUN.test(value));
}

/** Whether this is the made-up password of an address in a test or a manual. */
export function isExampleAddress({ label, value }: Secret, text: string): boolean {
  return (
    label === ADDRESS_LABEL && isWordy(value) && !new RegExp(`:${escapeRegExp(value)}(?=@)(?!${LOCAL_HOST})`).test(text)
  );
}

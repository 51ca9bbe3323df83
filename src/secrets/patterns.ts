// Keys that can be told by their shape: secretlint's rules, and the common kinds that they lack.
import { rules } from '@secretlint/secretlint-rule-preset-recommend';
import type { Secret } from '../model/secrets.js';
import { longWordsIn } from './long-words.js';
import { isMadeUp, isRandom } from './values.js';

interface Detector {
  label: string;
  /** Text that every match contains. Most content has none, and so skips the detector. */
  hint: RegExp;
  find(text: string): string[];
}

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
  return { label, hint, find: (text) => Array.from(text.matchAll(pattern), (match) => match.at(-1) ?? '') };
}

/** A vendor's prefix, and then a long random part. */
function prefixed(label: string, prefix: RegExp, length = 24): Detector {
  const hint = new RegExp(`(?:${prefix.source})[\\w-]{${length}}`);
  const pattern = new RegExp(`(?<![A-Za-z0-9+/_-])${hint.source}(?:[\\w+/=-]|\\.(?=\\w)){0,2000}`, 'g');
  return {
    label,
    hint,
    find: (text) => (text.match(pattern) ?? []).filter((key) => isRandom(key.replace(prefix, ''))),
  };
}

/** The sample that jwt.io shows, and that many tests and manuals copy, has this subject. */
const SAMPLE_CLAIMS = 'eyJzdWIiOiIxMjM0NTY3ODkwIi';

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
  shaped('age identity', /AGE-SECRET-KEY-/, /AGE-SECRET-KEY-(?:PQ-)?1[0-9A-Z]{58}/g),
  shaped('Anthropic key', /sk-ant-/, /sk-ant-[a-z]{2,8}\d\d-[\w-]{20,400}/g),
  shaped(
    'API key',
    /sk-[\w-]{32}/,
    /(?<![\w-])sk-(?!ant-)(?=[\w-]{0,40}[A-Za-z0-9]{20})(?=[A-Za-z_-]{0,200}\d)[\w-]{32,400}/g,
  ),
  shaped('AWS access key', /A[KS]IA/, /(?<![A-Za-z0-9+/])A[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9+/])/g),
  shaped('Stripe key', /k_(?:live|test)_|whsec_/, /(?<![A-Za-z0-9])(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{20,250}/g),
  shaped(
    'Google key',
    /AIza|GOCSPX-|ya29\./,
    /(?<![A-Za-z0-9+/])(?:AIza[\w-]{35}|GOCSPX-[\w-]{28}|ya29\.[\w-]{40,2000})/g,
  ),
  shaped('GitLab token', /glpat-/, /glpat-[\w-]{20,200}/g),
  shaped('Hugging Face token', /hf_[A-Za-z0-9]{34}/, /(?<!\w)hf_[A-Za-z0-9]{34,60}/g),
  shaped('PyPI token', /pypi-AgE/, /pypi-AgE[\w-]{50,2000}/g),
  shaped(
    'signed token',
    /\.eyJ/,
    new RegExp(String.raw`(?<![\w-])eyJ[\w-]{10,2000}\.(?!${SAMPLE_CLAIMS})eyJ[\w-]{10,8000}\.[\w-]{20,2000}`, 'g'),
  ),
  shaped(
    'AWS session token',
    /JpZ2luX2Vj|XIvYXdz/,
    /(?:IQoJb3JpZ2luX2Vj|F[wQ]o[DG][YZ]XIvYXdz)[A-Za-z0-9+/]{30,4000}=*/g,
  ),
  shaped('Azure secret', /\dQ~/, /(?<![\w~.-])[\w~.-]{3}\dQ~[\w~.-]{31,34}/g),
  shaped('Mailgun key', /key-[\da-f]{32}/, /(?<![\w/.-])key-[\da-f]{32}(?![\w.-])/g),
  shaped('Mailchimp key', /[\da-f]-us\d/, /(?<![\w-])[\da-f]{32}-us\d{1,2}(?![\w-])/g),
  shaped('Teams webhook', /\/IncomingWebhook\//, /\/IncomingWebhook\/([\da-f]{32})/g),
  shaped('Telegram token', /\d:AA/, /(?<!\d)\d{8,10}:AA[\w-]{33}/g),
  shaped('Discord webhook', /\/api\/webhooks\//, /discord(?:app)?\.com\/api\/webhooks\/\d+\/([\w-]{60,100})/g),
  prefixed('API key', /gsk_|xai-|pplx-|r8_|nvapi-|pcsk_|tvly-|lsv2_(?:pt|sk)_|sk-or-v1-|ntn_|figd_|PMAK-|ATATT3/),
  prefixed(
    'cloud token',
    /do[opr]_v1_|dapi|sbp_|sb_secret_|tskey-|nfp_|fm2_|dp\.(?:st|pt|sa)\.|pscale_(?:tkn|pw)_|pul-/,
  ),
  prefixed('Vault token', /hv[sbr]\./),
  prefixed('registry token', /dckr_[po]at_|rubygems_|AKCp|oy2(?=[a-z\d]{43})|gl(?:rt|dt|ptt|cbt)-/, 20),
  prefixed('monitoring token', /glsa_|glc_|sntry[su]_|NRAK-/),
];

const KEY_HINT = new RegExp(KEY_DETECTORS.map(({ hint }) => hint.source).join('|'));

/** Keys whose prefix and length are too particular for chance. Where the length varies, a part of the next field may come along. */
const UNMISTAKABLE =
  /gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{82}|npm_[A-Za-z0-9]{36}|hf_[A-Za-z0-9]{34}|A[KS]IA[A-Z0-9]{16}|AIzaSy[\w-]{33}|(?:xox[bpaor]-|sk-(?:ant|proj)-|[sr]k_live_|whsec_|glpat-|GOCSPX-|eyJhbGci)[\w.-]{20,2000}/g;

/** A binary format puts its fields side by side, so a key there has no edges to be found by. */
export const keysSetApart = (text: string): string => (text.match(UNMISTAKABLE) ?? []).join('\n');

/** A key's own prefix may say `test`, so only what follows it can show that the key is made up. */
const isReal = (key: string): boolean => !isMadeUp(key.replace(/^(?:[A-Za-z]{2,8}\d{0,2}[_-]){1,3}/, ''));

export function findByShape(text: string, words = longWordsIn(text)): Secret[] {
  const likely =
    (label: string) =>
    (value: string): Secret => ({ value, label, certainty: 'likely' });
  const detectors = KEY_HINT.test(words) ? KEY_DETECTORS.filter(({ hint }) => hint.test(words)) : [];
  return [
    ...detectors.flatMap(({ label, find }) => find(words).filter(isReal).map(likely(label))),
    ...(text.includes('PRIVATE KEY') ? findPrivateKeys(text).map(likely('private key')) : []),
  ];
}

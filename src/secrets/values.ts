// Which of a project's settings are credentials: a password, but not `3000` or `true`.
import { parse } from 'dotenv';
import type { Secret } from '../model/secrets.js';

const SECRET_NAME =
  /PASSW(OR)?D|PASSPHRASE|SECRET|CREDENTIAL|(^|[_.-])(PASS|PWD|PW|AUTH|SALT|PEPPER|PIN|PAT|DSN)($|[_.-]\d*$)|(TOKEN|KEY)($|[_.-])/i;
const DESCRIBES_A_SECRET =
  /[_.-](FILE|PATH|DIR|NAME|ID|TTL|EXPIRY|EXPIRES(_IN)?|LENGTH|SIZE|TYPE|HEADER|PREFIX|ENABLED|ALGORITHM|URL|URI|ENDPOINT|LIMIT|ROUNDS)$|PUBLIC|PUBLISHABLE|^(OLD)?PWD$/i;
const PUBLIC_NAME = /PUBLIC|PUBLISHABLE|(^|_)(ID|SHA|HASH|COMMIT|VERSION|MODEL|NAME|HOST|BUCKET|REGION|IMAGE|ARN)$/i;
/** Defaults and stand-ins: hiding every "postgres" would spoil the conversation and protect nothing. */
const NOT_A_SECRET =
  /^(true|false|yes|no|on|off|null|none|nil|undefined|required|optional|default|localhost|password|passwd|pass|secret|token|changeme|change[-_ ]?(me|this|it)|example|sample|dummy|test|testing|dev|development|production|local|admin|root|user|guest|postgres|mysql|redis|string|todo|x+|\*+|\.{3,})$|^(your|my|some|insert|replace|enter)[-_ ].*(key|token|secret|password|here)$|^\$[{(]?\w+[})]?$|^\$[{(]|^[<[{%].*[>\]}%]$|^(process\.env|os\.environ)/i;
const MIN_PASSWORD_LENGTH = 4;
const MIN_PIN_LENGTH = 6;
const MIN_UNNAMED_LENGTH = 20;
const MIN_LINE_LENGTH = 16;

export function isPlaceholder(value: string): boolean {
  return value.length < MIN_PASSWORD_LENGTH || NOT_A_SECRET.test(value);
}

function looksRandom(value: string): boolean {
  const longestRun = Math.max(
    ...value
      .split(/[^A-Za-z0-9]/, 200)
      .filter((run) => /\d/.test(run) && /[A-Za-z]/.test(run))
      .map((run) => run.length),
  );
  return /^[\w+/=.-]+$/.test(value) && !/^\.{0,2}\//.test(value) && longestRun >= MIN_UNNAMED_LENGTH;
}

/** Whether a value given under this name is a credential. */
export function isNamedSecret(name: string, value: string): boolean {
  if (!SECRET_NAME.test(name) || DESCRIBES_A_SECRET.test(name) || isPlaceholder(value)) return false;
  if (/^[\d.]+$/.test(value)) return value.length >= MIN_PIN_LENGTH && /PASS|SECRET|PIN|PWD|(KEY|TOKEN)$/i.test(name);
  // Under a name like CACHE_KEY, a short word is a setting and not a key.
  return /PASS|SECRET|PWD|PW$/i.test(name) || value.length >= 8;
}

function credentialsIn(name: string, value: string): string[] {
  const inAddress = [
    /^[\w+.-]+:\/\/[^/\s:@]*:([^/\s]+)@/,
    /^https?:\/\/(\w{16,})@/,
    /[?&;](?:password|pwd|token|key|api_?key|secret|sig)=([^&;\s]+)/i,
  ]
    .flatMap((pattern) => pattern.exec(value)?.[1] ?? [])
    .filter((part) => !isPlaceholder(part));
  if (inAddress.length > 0)
    return inAddress.flatMap((part) => [
      part,
      new URLSearchParams(`v=${part.replaceAll('+', '%2B')}`).get('v') ?? part,
    ]);
  const isWebhook = /WEBHOOK/i.test(name) && /^https:\/\/.*\/[\w-]{20,}/.test(value);
  if (!isWebhook && !isNamedSecret(name, value) && (PUBLIC_NAME.test(name) || !looksRandom(value))) return [];
  const lines = value.split(/\r?\n|\\n/).map((line) => line.trim());
  return lines.length === 1
    ? [value]
    : lines.filter((line) => line.length >= MIN_LINE_LENGTH && !line.startsWith('-----'));
}

/** The credentials in a `.env` file, in each spelling that they may be printed in. */
export function secretsInEnvFile(bytes: Buffer): Secret[] {
  const text = new TextDecoder().decode(bytes);
  // A shell reads `a#b` whole where dotenv stops at `#`, and a commented-out credential is still one.
  const asShellReads = Array.from(
    text.matchAll(/^[ \t#]*(?:export[ \t]+)?([\w.-]+)=["']?([^\s"']+)["']?[ \t]*(?:[ \t]#.*)?\r?$/gm),
    ([, name = '', value = '']) => [name, value] as const,
  );
  return [...Object.entries(parse(text)), ...asShellReads].flatMap(([name, setting]) =>
    credentialsIn(name, setting).flatMap((value) => {
      const spellings = new Set([value, JSON.stringify(value).slice(1, -1), encodeURIComponent(value)]);
      return Array.from(spellings, (spelling) => ({ value: spelling, label: name }));
    }),
  );
}

// Which of a project's settings are credentials, going by their names and values: a password, but not `3000` or `true`.
import { unescape as percentDecoded } from 'node:querystring';
import { isCodeOrSetting, isLongAndRandom, isPath, isPlaceholder, isRandom, isWord, isWordy } from './values.js';

/** `password` and `token` say that the value is a credential. `key` and `mention` only allow it. */
export type NameKind = 'password' | 'token' | 'key' | 'mention';

const QUALIFIER =
  '(_(V?\\d+|PROD(UCTION)?|DEV|STAGING|TEST|LOCAL|LIVE|OLD|NEW|READ_?ONLY|RO|RW|ADMIN|ROOT|BASE|DATA|VALUE|B64|BASE64|PLAIN|STRING))*\\d?$';
const KINDS: [NameKind, RegExp][] = [
  [
    'password',
    new RegExp(
      `(PASSW(OR)?D|PASS_?(PHRASE|CODE)|SECRET|(?<!BY|COM)PASS|MNEMONIC|SEED_PHRASE|_(PWD|PIN)|(^|_)(PW|PSK))${QUALIFIER}`,
    ),
  ],
  [
    'token',
    new RegExp(
      `(TOKEN|(API|SECRET|ACCESS|PRIVATE|MASTER|SIGNING|ENCRYPTION|LICENSE|ACCOUNT|AUTH|CLIENT|APP)_?KEY)${QUALIFIER}`,
    ),
  ],
  ['key', new RegExp(`(KEY|CREDENTIALS?|(^|_)(AUTH|AUTHORIZATION|SALT|PEPPER|PAT|PIN|PWD))${QUALIFIER}`)],
  ['mention', /PASS|SECRET|CREDENTIAL|TOKEN|KEY|AUTH(?!OR)/],
];
const DESCRIBES_A_SECRET = [
  /_(FILE|PATH|DIR|NAME|ID|ARN|URL|URI|DOMAIN|HOST|ENDPOINT|REGION|PREFIX|FIELD|VERSION|TYPE|MODE|POLICY|ADDRESS|REF)$/,
  /_(TTL|EXPIRY|EXPIRES(_IN)?|TIMEOUT|LENGTH|SIZE|ROUNDS|ALGORITHM|HASHER|STORE|STORAGE|BACKEND|PROVIDER|ENGINE)$/,
  /(SORT|CACHE|PARTITION|PRIMARY|FOREIGN|ROUTING|STATE|IDEMPOTENCY|OBJECT|SITE|HOST|GPG|KMS|COMPONENT|SONAR_PROJECT)_?KEY$|^(OLD)?PWD$/,
  /(PUBLIC|PUBLISHABLE|PUB_?KEY)(?!.*(PASS|SECRET))|(CANCEL\w*|SYNC)_TOKEN$/,
  /(PAGE|PAGING|PAGINATION|NEXT(_FORWARD|_BACKWARD)?|CONTINUATION|SKIP)_?TOKEN$|^DELTATOKEN$/,
  /^(MAX|MIN|NUM|USE|HAS|IS|SHOW|ENABLE|EXISTING)_|(PROXY|FASTCGI|UWSGI|GRPC|RENDER)_PASS$/,
];
const PUBLIC_NAME =
  /PUBLIC|PUBLISHABLE|(^|_)(ID|SHA|HASH|COMMIT|VERSION|RELEASE|MODEL|NAME|HOST|BUCKET|REGION|ZONE|AMI|VPC|IMAGE|ARN)$/;
/** What tells one build, commit or file from another. */
const IDENTIFIER =
  /(^|_)(SHA\d*|COMMIT|REV(ISION)?|RELEASE|BUILD|TAG|CHECKSUM|DIGEST|(COMMIT|GIT|BUILD|ASSETS?|CONTENT)_HASH)(_(SHORT|LONG|FULL))?$/;
/** Where a credential sits inside a longer value: an address, a connection string, a header, JSON. */
const EMBEDDED = [
  /^[\w+.:-]+:\/\/[^/\s:@]*:([^/\s]+)@/g,
  /^[\w.-]+:(\S+)@(?:tcp|unix)\(/g,
  /^https?:\/\/(\w{16,})@/g,
  /(?:^|[?&; ])\w{0,30}(?:password|pwd|token|key|secret|sig)=([^&;\s]+)/gi,
  /"\w{0,30}(?:password|token|key|secret)" ?: ?"([^"]+)"/gi,
  /^(?:Basic |Bearer |Token |base64:)(\S+)$/g,
];
/** Four digits would match ports and years. */
const MIN_PIN_LENGTH = 5;
const MIN_KEY_LENGTH = 6;
const MIN_LINE_LENGTH = 16;

/** `apiKey`, `api-key` and `api.key` are all `API_KEY`. */
export function upperName(name: string): string {
  return name
    .replace(/(?<=[a-z\d])(?=[A-Z])|[^A-Za-z\d]+/g, '_')
    .replace(/^_|_$/g, '')
    .toUpperCase();
}

export function describesSetting(name: string): boolean {
  const upper = upperName(name);
  return DESCRIBES_A_SECRET.some((pattern) => pattern.test(upper));
}

/** Whether a value under this name is public, however random it looks. A bare `HASH` may be a key, as Telegram's is. */
export function namesPublicValue(name: string): boolean {
  const upper = upperName(name);
  const isPublic = IDENTIFIER.test(upper) || (PUBLIC_NAME.test(upper) && !upper.endsWith('HASH'));
  return describesSetting(name) || (isPublic && kindOfName(name) === null);
}

export function kindOfName(name: string): NameKind | null {
  const upper = upperName(name);
  return describesSetting(name) ? null : (KINDS.find(([, pattern]) => pattern.test(upper))?.[0] ?? null);
}

/** Whether a value given under this name is a credential, in a place where credentials are kept. */
export function isNamedSecret(name: string, value: string): boolean {
  const kind = kindOfName(name);
  if (kind === null || isPlaceholder(value) || isPath(value)) return false;
  if (/^[\d.]+[a-z]{0,2}$/.test(value)) return value.length >= (kind === 'password' ? MIN_PIN_LENGTH : 12);
  if (kind === 'password') return true;
  if (value.length < MIN_KEY_LENGTH) return false;
  if (kind === 'token') return !upperName(name).includes(value.toUpperCase());
  if (isCodeOrSetting(value) || /\s/.test(value)) return false;
  // `SESSION_KEY=session` and `CART_KEY=shop.cart.v2` name something.
  return isRandom(value) || (!isWordy(value) && !isWord(value) && !/^[a-z]+([_.:/-][a-z]*\d*)+$/.test(value));
}

export function embeddedCredentials(value: string): string[] {
  return EMBEDDED.flatMap((pattern) => Array.from(value.matchAll(pattern), ([, part = '']) => part));
}

export function credentialsIn(name: string, value: string): string[] {
  const isPublic = [PUBLIC_NAME, IDENTIFIER].some((pattern) => pattern.test(upperName(name)));
  const inPath =
    /^(https?|wss?):\/\//.test(value) && !isPublic ? value.split(/[/?#]/).slice(3).filter(isLongAndRandom) : [];
  const parts = [...inPath, ...embeddedCredentials(value)].filter((part) => !isPlaceholder(part));
  const isWhole = isNamedSecret(name, value) || (!isPublic && isLongAndRandom(value));
  return [...parts, ...parts.map((part) => percentDecoded(part)), ...(isWhole ? [value] : [])].flatMap((credential) => {
    const lines = credential.split(/\r?\n|\\n/).map((line) => line.trim());
    return lines.length === 1
      ? [credential]
      : lines.filter((line) => line.length >= MIN_LINE_LENGTH && !line.startsWith('-----'));
  });
}

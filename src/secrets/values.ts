// What a value looks like: a placeholder, words, code or something random.

const MIN_LENGTH = 4;

/** Defaults and references: hiding every "postgres" would spoil the conversation and protect nothing. */
const PLACEHOLDERS = [
  /^(true|false|yes|none|null|undefined|required|optional|default|localhost|string|todo|x+|[*•]+|\.{3,})$/i,
  /^(password|passwd|pass|secret|token|change[-_ ]?(me|this|it)|example|sample|dummy|test|testing)$/i,
  /^(development|production|local|admin|root|user|guest|postgres|mysql|redis|enabled|disabled)$/i,
  /^(your|some|insert|replace|enter)[-_ ][a-z_ -]*(key|token|secret|password)$|^[a-z_ -]*[-_ ]here$/i,
  /^\{env:\w+\}$|^op:\/\/|^ENC[[(]|^encrypted:|^Ag[A-D][A-Za-z\d+/]{300}|^\[REDACTED/,
  /^\$[A-Z_][A-Z0-9_]*$|^\$[a-z_]+$|^\$[{(]|^[#%]\{|^\{\{|^<%|^[<[{%][A-Za-z_ .-]*[>\]}%]$|^(process\.env|os\.environ)/,
];

/** These say outright that a value is made up. */
const MADE_UP =
  /(?<![a-z])(?:test|fake|mock|stub|your|demo|todo|wrong|invalid)(?:ing|ed)?(?![a-z])|example|dummy|sample|placeholder|change.?(?:me|this)|replace.?me|redacted|not.?(?:a.?)?real|xxxx|\*\*\*|\.\.\.|…/i;
/** What people make up values from. */
const STOCK_WORDS =
  `password passwd passphrase pass pwd pw secret token key api access refresh auth oauth bearer jwt session
  client private credential value string hash hashed salt my our the a an is not no only very super top some any other another
  new old first second current valid expired bad good strong weak secure insecure long short random plain default dev
  development local prod production staging ci app db database admin root user username guest postgres mysql redis mongo minio
  docker server service message foo bar baz qux abc def xyz qwerty asdf hello world sk pk ant proj or ghp gho ghs ghu xoxb live
  env file config github openai anthropic from here real test testing fake mock your demo wrong invalid this for with in of and id v`.split(
    /\s+/,
  );
const STOCK = new RegExp(`^(?:${STOCK_WORDS.join('|')}|[^a-z])+$`, 'i');
const SEQUENCE = /(?:0?123|abc(?=d))(?:[4-9]|0(?!\d)|(?<=9)0|d(?:e(?:f(?:g(?:h(?:i(?:j[k-z]*)?)?)?)?)?)?)*|(.)\1{4,}/gi;
const LEET: Record<string, string> = { 0: 'o', 1: 'i', 3: 'e', 4: 'a', 5: 's', '@': 'a', $: 's' };
const MAX_STOCK_LENGTH = 48;

export function isPlaceholder(value: string): boolean {
  return value.length < MIN_LENGTH || PLACEHOLDERS.some((pattern) => pattern.test(value));
}

/** Words, perhaps with a number after them, as a setting or an example is and as few real keys are. */
export function isWordy(value: string): boolean {
  return /^[\p{L}_ ./-]+\d{0,4}$/u.test(value) && !isRandom(value);
}

/** One word or number, which text may well hold for its own sake. */
export function isWord(value: string): boolean {
  return /^(\p{Lu}?\p{Ll}+|\p{Lu}+|\d{1,8})$/u.test(value) && !isRandom(value);
}

/** Each letter, and then those that follow it in English words. These are 99% of the pairs in words, and 57% of those in noise. */
const COMMON_PAIRS = new Set(
  `aabcdefghijklmnoprstuvwxyz babceijlmoprstuy cacdehiklmorstuy dabdefgijlmnorsuvwy eabcdefghijklmnopqrstuvwxyz faefilorstuy
  gaceghilmnorsu haeilmnorstuy iabcdefgjklmnoprstuvxz jaeosuw kaeilnoprstuwy labcdefgiklmnopstuvy mabdeilmopsuy
  nabcdefghijklmnoprstuvyz oabcdefghijklmnoprstuvwxy paeghilmoprstuwy qlu rabcdefghiklmnoprstuvwy sabcdefhiklmnopqstuwy
  tacdefghilmnoprstuwyz uabcdefgiklmnoprstz vaeio wadehilnorst xaceimpt yabceilmnopstw zaeioz`
    .split(/\s+/)
    .flatMap(([first, ...next]) => next.map((second) => `${first}${second}`)),
);

const rarePairsIn = (word: string): string[] =>
  Array.from(word.slice(1), (next, at) => `${word[at]}${next}`.toLowerCase()).filter((pair) => !COMMON_PAIRS.has(pair));

/** Whether chance has put letters side by side, and capitals among them, where no word has them. */
function isUnspeakable(stretches: string[]): boolean {
  const words = stretches.filter((one) => !/\d/.test(one));
  const rare = words.flatMap(rarePairsIn).length;
  const capitals = words.length > 1 ? words.filter((word) => /^[A-Z]+$/.test(word)).length : 0;
  const { length } = words.join('');
  // `SVGElement` is a word with an acronym.
  const plain = words.filter((word) => /^.[a-z]{3,}$/.test(word) && rarePairsIn(word).length === 0).join('');
  if (plain.length >= length * 0.6) return false;
  return length >= 8 && rare > 0 && rare + capitals >= Math.max(3, length / 4);
}

/** Words make long stretches of one kind of character, and chance makes short ones. */
function isRandomRun(run: string): boolean {
  // A label in German or Polish would pass for noise, and so would `nextjsjwtsession`.
  if (run.length < 8 || /^[A-Z][a-z]{7,20}$/.test(run) || /^(?=\D{0,24}$).*(?:[cx]srf|token|session)/i.test(run))
    return false;
  const stretches = run.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g) ?? [];
  if ((/^[\da-f]{16,}$/.test(run) && stretches.length > 2) || isUnspeakable(stretches)) return true;
  const mean = run.length / stretches.length;
  const inWords = stretches.filter(
    (one) => /^(?=.{4}).[a-z]*$/.test(one) && /[aeiou]/i.test(one) && !/[^aeiouy]{4}/i.test(one),
  );
  if (stretches.length > 1 && inWords.join('').length >= run.length * 0.7) return false;
  if (/\d/.test(run)) return stretches.length >= 4 && (mean < 3.3 || /(\d[A-Za-z]+){2}/.test(run));
  if (run.length >= 10 && stretches.length >= 4 && inWords.join('').length < run.length * 0.4 && /[A-Z]{2}/.test(run))
    return true;
  const vowels = run.replace(/[^aeiouy]/gi, '').length / run.length;
  return (stretches.length >= 4 && mean < 2.6) || (run.length >= 12 && vowels < 0.27 && /[^aeiouy]{5}/i.test(run));
}

export function isRandom(value: string): boolean {
  const rest = value.slice(0, 200).replace(SEQUENCE, ' ');
  // Symbols cut a generated password into runs that are each too short to judge.
  const joined =
    (/[!#$%&*+?@^~]/.test(rest) && !/\s/.test(value)) || /^[\da-f-]{32,}$/i.test(rest)
      ? [rest.replace(/[^A-Za-z\d]/g, '')]
      : [];
  return [...rest.split(/[^A-Za-z\d]+/), ...joined].some(isRandomRun);
}

/** Random and long enough to be a key, whatever its name. */
export function isLongAndRandom(value: string): boolean {
  const isLongRun = (run: string): boolean => run.length >= 20 && isRandomRun(run);
  return /^[\w+/=.-]+$/.test(value) && !isPath(value) && value.split(/[^A-Za-z0-9]/).some(isLongRun);
}

/** Made of nothing but stock words and digits: `mysecretpassword`, `abc123`. */
export function isStock(value: string): boolean {
  return value.length <= MAX_STOCK_LENGTH && /[a-z]/i.test(value) && STOCK.test(value.replace(SEQUENCE, '-'));
}

/** A stock value in thin disguise, such as `P@ssw0rd`. Manuals have them, and some people use them. */
export function isDisguisedStock(value: string): boolean {
  return (
    /^(hunter2|1a2b3c(4d(5e)?)?|a1b2c3(d4(e5)?)?)$/.test(value) ||
    isStock(value.replace(/[01345@$](?=[01345@$]?[a-z])/gi, (one) => LEET[one] ?? one))
  );
}

/** A value from a test or a manual. */
export function isMadeUp(value: string): boolean {
  // `SuperSecret123!` may well be someone's answer to a password policy.
  const isStockAlone = isStock(value) && !/[A-Z][a-z]+[A-Z][a-z]+\d+[!@#$]$/.test(value);
  if (
    isPlaceholder(value) ||
    isStockAlone ||
    /EXAMPLE|^(550e8400-e29b|123e4567-e89b|f47ac10b-58cc)|[xX*]{8}|[_-]xxx$|^.{0,20}(\.\.\.|…)$/.test(value)
  )
    return true;
  const rest = value.replace(SEQUENCE, '');
  if (rest.length < value.length / 2 && !isRandom(rest)) return true;
  const spaced = value.replace(/(?<=[a-z])(?=[A-Z][a-z]{3})/g, ' ');
  return MADE_UP.test(spaced) && !spaced.split(new RegExp(MADE_UP, 'gi')).some((part) => isRandom(part));
}

export function isPath(value: string): boolean {
  if (/^(\.{1,2}|~|[A-Z]:)[/\\]/.test(value)) return true;
  if (/^[\w./@-]+\.(json|pem|key|txt|ya?ml|toml|[jt]sx?|py|go|md|png|jpe?g|html|crt|env)(:\d+)*$/.test(value))
    return true;
  return /^\/[a-z_.-]+(\/[\w.@-]*)*$/.test(value) || /^\/(Users|[A-Z][a-z]{3,})\/[\w./-]+$/.test(value);
}

const ELEMENT = '(?:input|form|div|span|button|label|textarea|select|fieldset|section|table|ul|li|t[dr])';
const SELECTOR_PART = String.raw`(?:[#.][A-Za-z][A-Za-z_-]*\d?(?![\w-])|:[a-z-]+(?:\(\w+\))?(?![\w-])|\[@?[\w-]+[~*^$]?=[^\]]+\])`;
/** `#Sunshine1` has a selector's form too. */
const SELECTOR_HINT = new RegExp(
  String.raw`^(?:\w+=)?/*${ELEMENT}[#.:[>]|\[|[Pp](?:ass|wd)|[Tt]oken|[Ff]ield|[Ii]nput`,
);
const SELECTOR = new RegExp(`^(?:css=|xpath=)?(?:/{0,2}>?${ELEMENT}|>?${SELECTOR_PART})+$`);

/** How a page object or a test finds a field: `input#password`, `#loginPassword`, `[name=password]`. */
function isSelector(value: string): boolean {
  return (
    value.length <= 200 &&
    SELECTOR_HINT.test(value) &&
    SELECTOR.test(value) &&
    !value.split(/[^A-Za-z\d]+/).some(isRandomRun)
  );
}

/** What stands to the right of `=` in a program or a setting, and is no literal secret. */
export function isCodeOrSetting(value: string): boolean {
  return (
    isPath(value) ||
    isSelector(value) ||
    /:\/\/|^arn:|\{env:|\$[{(]|\{\{|[#%]\{|\{\w*\}|^%\(|^%[sdvq](?![!-~]{8})|^\$[A-Za-z_]+\d?$|^\$env:|^\$\d$|^--?[a-z-]+$/.test(
      value,
    ) ||
    /^0x(?:[\dA-Fa-f]{1,8}|[\dA-Fa-f]{40})$|^[\^~<>=v]*\d+(\.[\dx*]+)+([-+][\w.]+)?$|^\d{4}-\d\d-\d\d|^\d+[-+]?(\d+|[a-z]{1,10})?$(?<!^\d{6,})/.test(
      value,
    ) ||
    /^[\w.+-]+@[\w-]+(\.[a-z]{2,})+$|^[a-z][a-z.-]*:\d{2,5}$|^[A-Z][A-Z\d]*(_[A-Z\d]+)+$/.test(value) ||
    /^(base|sha|aes|rsa|utf|hmac|oauth|uuid|argon|pbkdf|pkcs|scram|md|bcrypt|u?int|float|[hre]s)-?\d+[a-z_-]*\d*$|^1password$/i.test(
      value,
    )
  );
}

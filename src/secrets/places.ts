// Passwords that are known by where they stand: in an address, a command, a line of `.netrc`, or a sentence.
import { unescape as percentDecoded } from 'node:querystring';
import type { Certainty, Secret } from '../model/secrets.js';
import { anyCase, certaintyOfPassword, isExpression, NUMERIC_KEY } from './assignments.js';
import { isDisguisedStock, isRandom, isWord, isWordy } from './values.js';

interface Place {
  label: string;
  /** Text that every match contains. */
  hint: string;
  /** Its group `value` is the password, perhaps in quotes. */
  pattern: RegExp;
  /** Has the last word on a value that is no placeholder. */
  judge?(value: string, certainty: Certainty, groups: Record<string, string | undefined>): Certainty | null;
}

const WORD = String.raw`(?<value>'[^'\n]{4,200}'|\\?"[^"\n]{4,200}"|[^\s"'\x60\\$<-][^\s"'\x60\\]{3,200})`;
const ARGUMENTS = String.raw`(?: (?:\\\n|[^\n|;&]){0,400}?)?`;
const READS_PASSWORD = 'password-stdin|with-token|sudo -S|chpasswd|secrets? (?:create|put|set|versions add)';
/** Calls whose last argument is a password. */
const SIGNS_IN = String.raw`(?:auth ?= ?|[Ll]ogin|[Cc]onnection|[Aa]uth|[Cc]redentials?|[Aa]uthenticate)\(`;
const SPOKEN_OF = String.raw`[Pp]ass(?:word)?\b|[Tt]oken\b|[Cc]red(?:ential)?s:?(?= )|(?:[Mm]y|API|api|Unseal) [Kk]ey\b|log ?in with`;
const SPOKEN_VALUE = String.raw`\x60?(?<value>[A-Za-z\d][A-Za-z\d+/!#%@]{11,200}={0,2})\x60?`;
const LOCAL_HOST = /^(localhost|127\.0\.0\.1|[\w-]+|(.*\.)?(example(\.\w+)?|test|invalid))$/;

/** What is said of a password, as opposed to what it is. */
const DESCRIPTION =
  /(ed|ing|ly|ble|ive|[ae]nt|ry|al|ous|less|ect|where|ete|ue|ure|own|den|ten|sen)$|^(strong|simple|random|hidden|public|private|stolen|common|longer|unsafe|enough|inside|absent|broken|plaintext|cleartext)$/;

/** As the name of a class or a path has. */
const hasWord = (value: string): boolean => /[A-Z][a-z]{2,}[A-Z][a-z]{4}|[a-z]{4}\/|[a-z]{7}/.test(value);

const onlyRandom: Place['judge'] = (value, certainty) => (isRandom(value) ? certainty : null);

/** A password that one of `programs` takes after `option`. */
function argument(programs: string, option: string): Place {
  return {
    label: 'password in a command',
    hint: `(?:${programs}) `,
    pattern: new RegExp(String.raw`\b(?:${programs})${ARGUMENTS} (?:${option})${WORD}`, 'g'),
  };
}

/** What follows words such as "the password is". */
function told(label: string, words: string[], judge: Place['judge']): Place {
  const subject = String.raw`(?:\*\*)?(?: (?:for|of|to|on) [\w .@/-]{1,60}?)?`;
  const link = String.raw`(?:(?: (?:is|was|to)(?: now| still| set to)?:?)? | ?[:=：](?:\*\*)? ?|\s?[是为は]\s?)`;
  const value = String.raw`(?=[\x60"'*]|[!-~]{1,200}[\dA-Z-]|\d|[a-z]+\.?(?![^\n]))(?<quote>[\x60"']|\*\*)?(?<value>[!#-&(-[\]-_a-~]{6,200}?)\k<quote>[.,;)]?(?![!-[\]-~])`;
  const names = anyCase(...words);
  return {
    label,
    hint: `(?:${names})[^\\w\\n"'(.,;)]`,
    pattern: new RegExp(`(?<![\\w.$?&/-])(?:${names})${subject}(?<link>${link})${value}`, 'g'),
    judge,
  };
}

export const IN_YAML = 'password in settings';
/** A tool may have put a number, a file's name or a diff's mark before the line. */
const INDENT = String.raw`(?:[+-]|[ \t]{0,9}\d{1,6}[→\t]|(?:[\w./-]{1,200}\.ya?ml[:-])?(?:\d{1,6}[:-])?)[ \t]{0,40}(?:- )?`;
const LINE_END = String.raw`(?:[ \t]{1,40}#.{0,200})?[ \t]{0,9}$`;
/** Its value is one word, a string or a template's, as no type with a default or an alternative is. */
const loginSetting = (group: string): string =>
  String.raw`${INDENT}(?:user(?:name)?|login|host(?:name)?|port|database|dbname): {1,20}(?<${group}>(?:!\w{1,20} )?[^\s[]{0,200}[^\s,;\{([]|["'].{0,100}["']|[<$\{].{0,100}[>\}])${LINE_END}`;
const TYPE =
  /^(str|string|text|varchar|any|required|int|number|float|bool|boolean|bytes|bytearray|list|dict|tuple|object|unknown|never|void|symbol)$|^([A-Z][a-z]+)+(Str|String|Type|Field|Hash|Bytes)$/;
/** What a log or a manual shows in a password's place. */
const STAND_IN = /^(hashed|encrypted|filtered|hidden|masked|omitted|removed|missing|unset|empty|prompt|keyring)$/i;

const PLACES: Place[] = [
  {
    // Alone, `password: word` reads as code does. Beside a user or a host, with no comma after either, it is YAML.
    label: IN_YAML,
    hint: String.raw`password: {1,20}["']?[A-Za-z]{4,30}["']?(?![^\s#])`,
    pattern: new RegExp(
      [
        String.raw`password: (?<=(?:^${loginSetting('before')}\r?\n(?:- +password: .{1,200}\r?\n)?|^)${INDENT}password: )`,
        String.raw` {0,20}(?<quote>["']?)(?<value>[A-Za-z]{4,30})\k<quote>${LINE_END}(?=\r?\n${loginSetting('after')}|)`,
      ].join(''),
      'gm',
    ),
    judge(value, _, { before, after }) {
      const beside = [before, after].flatMap((one) => one?.replace(/^["']|["']$/g, '') ?? []);
      // Types and a form's labels both have capitals.
      const isLike = (one: string): boolean =>
        one === value || TYPE.test(one) || (/^(\w+\.)*\p{Lu}/u.test(one) && /^[A-Z]/.test(value));
      if (beside.length === 0 || TYPE.test(value) || STAND_IN.test(value) || beside.some(isLike)) return null;
      return 'possible';
    },
  },
  {
    label: 'password in an address',
    hint: String.raw`://[^\s/:@"]{0,100}:\S{1,200}@`,
    pattern:
      /:\/\/(?!(?<user>\w{1,100}):\k<user>@)[^\s/:@"'`]{0,100}:(?!\d+\/)(?<value>[^\s"'`]{1,200}?)@(?![^\s/"'`]{0,200}@)(?<host>[\w.-]+|\[)/g,
    judge(value, certainty, { host = '' }) {
      // The `@` may be one in a path.
      if (value.includes('/') && !isRandom(value)) return null;
      if (isDisguisedStock(percentDecoded(value))) return 'weak';
      if (!LOCAL_HOST.test(host)) return 'likely';
      if (isRandom(value)) return 'possible';
      return /password|secret/i.test(value) || (isWordy(value) && certainty === 'weak' && host.includes('.'))
        ? null
        : 'weak';
    },
  },
  {
    label: 'password in an address',
    hint: '@(?:tcp|unix)\\(',
    pattern: /\w:(?<value>[^\s:"'`]{4,200})@(?:tcp|unix)\(/g,
  },
  {
    label: 'password in an address',
    hint: 'jdbc:oracle:|(?:sqlplus|expdp|impdp) ',
    pattern: /(?:jdbc:oracle:\w+:|(?:sqlplus|expdp|impdp) (?:-\w+ )?)\w+\/(?<value>[^\s"'`@]{4,200})@/g,
  },
  {
    label: 'password in a call',
    hint: SIGNS_IN,
    pattern: new RegExp(String.raw`(?:${SIGNS_IN})[^\n()]{1,300}, ?(?<value>'[^'\s]{8,200}'|"[^"\s]{8,200}")\)`, 'g'),
    judge: (value) => (isRandom(value) ? 'possible' : null),
  },
  {
    label: 'private key',
    hint: '"kty"',
    pattern: /"(?:[dkpq]|d[pq]|qi)": ?"(?<value>[\w-]{40,2000})"/g,
    judge: onlyRandom,
  },
  {
    label: 'AWS secret key',
    hint: 'AKIA[A-Z0-9]{16}',
    pattern: /AKIA[A-Z0-9]{16}["']?[\s,:|]{1,10}["']?(?<value>[A-Za-z0-9+/]{40})(?![\w+/])/g,
    judge: onlyRandom,
  },
  {
    label: 'token in an address',
    hint: String.raw`[?&]sig=|Signature=|/\w{20,200}@`,
    pattern: /(?:[?&](?:sig|X-(?:Amz|Goog)-Signature)=|https?:\/\/(?=\w{20,200}@))(?<value>[\w%+/=-]{20,600})/g,
    judge: onlyRandom,
  },
  {
    label: 'key in a header',
    hint: `(?:${anyCase('bearer', 'authorization')})|(?:-H|--header)[ =]`,
    pattern:
      /(?:(?<quote>["'`])?\bbearer|authorization\\?["']?: ?\\?["']?(?:basic|token|bot|api-?key)|(?:-H|--header)[ =]["'][\w-]{0,40}(?:key|token):) (?<value>[\w.~+/-]{12,4000}=*)/gi,
    judge: (value, certainty, { quote }) => (isRandom(value) ? (quote ? 'possible' : certainty) : null),
  },
  {
    label: 'cookie',
    hint: '[Cc]ookie: ',
    pattern:
      /[Cc]ookie: (?:[^\n]{0,1000}?; )?[\w.-]{0,40}(?:[Ss]ess|SESS|sid|SID)[\w.-]{0,20}=(?<value>[\w%.+/=:-]{16,4000})/g,
    judge: onlyRandom,
  },
  argument(String.raw`mysql\w{0,8}|mariadb[\w-]{0,8}|7z`, '-p'),
  argument(
    String.raw`sshpass|mongo\w{0,7}|cypher-shell|cqlsh|twine upload|(?:docker|podman|az|oc|cf|registry) login`,
    '-p ?',
  ),
  argument('ssh-keygen', '-[NP] ?'),
  argument('rabbitmqctl', String.raw`(?:add_user|change_password) \S+ `),
  argument('mc alias set', String.raw`https?://\S+ \S+ `),
  argument('nuget push', '-k '),
  {
    label: 'password in a command',
    hint: 'net user ',
    pattern: new RegExp(String.raw`\bnet user \S+ (?!/)${WORD}`, 'g'),
    judge: onlyRandom,
  },
  argument('add-(?:generic|internet)-password', '-w '),
  argument('lftp', String.raw`-u ["']?[^\s,]{1,100},`),
  {
    label: 'key in a command',
    hint: String.raw`-u ["']?[\w-]{20,200}:`,
    pattern: /\bcurl [^\n|;]{0,400}?-u ["']?(?<value>[\w-]{20,200}):["'\s]/g,
    judge: onlyRandom,
  },
  { ...argument('put-parameter', '--value[ =]'), judge: onlyRandom },
  argument('redis-cli|valkey-cli', '-a |AUTH '),
  argument('smbclient|rpcclient', String.raw`-U [^\s%]{1,100}%`),
  { ...argument('(?:vault|cargo|wandb) login', ''), judge: onlyRandom },
  argument(String.raw`ldap\w{3,6}`, '-w ?'),
  argument('sqlcmd|bcp|mosquitto_[ps]ub|ipmitool|(?:un)?zip', '-P ?'),
  argument('curl|http', String.raw`(?:-u ?|--user[ =]|-a |--auth[ =])["']?[^\s:"']{1,100}:`),
  argument('openssl', String.raw`-pass\w{0,3} pass:|-k `),
  argument('htpasswd', String.raw`-\w{0,3}b\w{0,3} \S+ \S+ `),
  argument('secret set|secrets? put', '(?:--body|-b|--value)[ =]'),
  argument('ConvertTo-SecureString', '(?:-String )?(?=["\'])'),
  {
    label: 'password in a command',
    hint: READS_PASSWORD,
    pattern: new RegExp(String.raw`\b(?:echo|printf) (?:-n )?${WORD} ?\|[^\n|]{0,200}(?:${READS_PASSWORD})`, 'g'),
  },
  {
    label: 'password in SQL',
    hint: `${anyCase('identified')}|(?:${anyCase('password')})[ =]{0,3}'`,
    pattern:
      /(?:identified (?:with \w+ )?by|(?:user|role|login) [^\n;]{1,100}? password(?: ?=)?) ?(?<value>'[^'\n]{4,200}')/gi,
  },
  {
    label: 'password in .netrc',
    hint: String.raw`login \S{1,200}\s{1,20}password`,
    pattern: /\b(?:machine \S{1,200}|default)\s{1,20}login \S{1,200}\s{1,20}password[ \t]+(?<value>[^\s"\\]{4,200})/g,
  },
  {
    label: 'password in .pgpass',
    hint: String.raw`:(?:[56]43\d|\*):`,
    pattern: /(?<![^\s→])[\w.*-]{1,200}:(?:[56]43\d|\*):[\w*-]{1,64}:[\w.@*-]{1,64}:(?<value>\S{4,200})/g,
  },
  told(
    'password',
    [
      'password',
      'passphrase',
      'passwd',
      'passcode',
      'pwd',
      'pw',
      'passwort',
      'contraseña',
      'senha',
      'mot de passe',
      '密码',
      'パスワード',
    ],
    (value, certainty, { link = '', quote }) => {
      if (!quote && (isExpression(value) || value.includes('|')) && /\W/.test(value.replaceAll('-', ''))) return null;
      const isSaid = /\b(is|was)\b|[是为は]/.test(link);
      if (/^[\w.]+[([]|\w\.\w+\.|\/.*\/|-(managed|based|style|backed)$/.test(value) && !isRandom(value)) return null;
      if (/\d/.test(value) && !/^[a-z]+(_[a-z\d]+)+$/.test(value))
        return quote && !isSaid && certainty === 'likely' ? 'possible' : certainty;
      if (link !== ' ' && isRandom(value)) return quote && !isSaid ? 'possible' : certainty;
      return isSaid && (quote || (isWord(value) && !DESCRIPTION.test(value)) || /^[a-z]+(-[a-z]+){2,}$/.test(value))
        ? certainty
        : null;
    },
  ),
  told('token', ['secret', 'token', 'api key', 'API key', 'access key', 'key is'], (value, certainty, { quote }) =>
    value.length >= 10 &&
    (isRandom(value) || NUMERIC_KEY.test(value)) &&
    !/[([]/.test(value) &&
    (quote || !isExpression(value))
      ? quote
        ? 'possible'
        : certainty
      : null,
  ),
  // People word this in any way, so the value must speak for itself: mixed case and digits, as no hash or word has.
  ...[
    String.raw`\b(?:${SPOKEN_OF}),? (?:[\w()',/]{1,12}:? ){0,4}?(?:\w{1,30}:)?${SPOKEN_VALUE}[.,]?(?!\S)`,
    String.raw`(?<!\S)${SPOKEN_VALUE} (?:as|is|for) (?:the|my|your|our) (?:\w{1,12} )?(?:${SPOKEN_OF})\b`,
  ].map(
    (source): Place => ({
      label: 'credential',
      hint: SPOKEN_OF,
      pattern: new RegExp(source, 'g'),
      judge: (value) =>
        [/\d/, /[a-z]/, /[A-Z]/].every((kind) => kind.test(value)) && isRandom(value) && !hasWord(value)
          ? 'weak'
          : null,
    }),
  ),
];

/** One hint may overlap the next. */
const HINT_MARGIN = 40;
const ANY_HINT = new RegExp(PLACES.map(({ hint }) => hint).join('|'), 'g');
const HINTED = PLACES.map((place) => ({ ...place, hint: new RegExp(place.hint) }));

export function findByPlace(text: string): Secret[] {
  // One pass over the text shows which few patterns are worth a pass of their own.
  const starts = Array.from(text.matchAll(ANY_HINT), ({ 0: hint, index }) =>
    text.slice(index, index + hint.length + HINT_MARGIN),
  );
  const hints = starts.join('\n');
  if (hints === '') return [];
  return HINTED.filter(({ hint }) => hint.test(hints)).flatMap(({ label, pattern, judge }) =>
    Array.from(text.matchAll(pattern)).flatMap(({ groups = {} }) => {
      const value = (groups.value ?? '').replace(/^\\?(["'])(.*?)\\?\1$/, '$2');
      const plain = certaintyOfPassword(value);
      const certainty = plain && judge ? judge(value, plain, groups) : plain;
      return certainty ? [{ value, label, certainty }] : [];
    }),
  );
}

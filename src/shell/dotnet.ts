// The .NET and COM methods with which a PowerShell script sends something.
import type { Effect } from './call.js';
import { asPath, filesReadBy } from './cmdlets.js';
import type { MethodCall, Word } from './powershell-syntax.js';
import { requestEffect, withOneLoopback } from './request.js';
import { normalSql, sqlWrites } from './sql.js';

const ADDRESS = /\b(?:https?|ftps?):\/\/[^\s'",;)]+/i;
const WRITING_METHOD = /\b(POST|PUT|PATCH|DELETE|UploadFile|AppendFile|DeleteFile|STOR)\b/i;

const propertyOf = (word: Word | undefined, name: string): string | undefined => word?.entries?.get(name)?.value;
const addressIn = (text: string): string => ADDRESS.exec(text)?.[0] ?? (text || '$address');
const methodIn = (text: string): string => WRITING_METHOD.exec(text.replace(ADDRESS, ''))?.[0] ?? 'GET';

/** What is sent is built up over several statements, so all of them stand for it, as for Python's code. */
const wholeOf = (script: string): string => withOneLoopback(script).replace(/\s+/g, ' ').replaceAll("'", '"').trim();

function sent(method: string, url: string, body: string, files = filesReadBy(body)): Effect | null {
  return requestEffect({ method, url, headers: [], body, files }, []);
}

function upload({ name, args }: MethodCall, script: string): Effect | null {
  const [address = '', ...rest] = args.map(({ value }) => value);
  const [method, body] = [(rest.length > 1 && rest[0]) || 'POST', rest.at(-1) ?? ''];
  if (name.startsWith('uploadfile')) return sent(method, addressIn(address), '', [asPath(body)]);
  return sent(method, addressIn(address), /^upload(string|data)/.test(name) ? body : wholeOf(script));
}

function webRequest({ on }: MethodCall, script: string): Effect | null {
  return sent(methodIn(propertyOf(on, 'method') ?? ''), addressIn(on.value), wholeOf(script));
}

function clientRequest({ name, args: [first, content] }: MethodCall, script: string): Effect | null {
  const text = first?.value ?? '';
  if (name.startsWith('send')) {
    const url = addressIn(propertyOf(first, 'requesturi') ?? text);
    return sent(methodIn(propertyOf(first, 'method') ?? text), url, wholeOf(script));
  }
  // Other content, such as a form, is filled in after it is made.
  const isWhole = !content || /StringContent/i.test(content.value) || name.includes('json');
  return sent(name.replace(/(asjson)?async$/, ''), addressIn(text), isWhole ? (content?.value ?? '') : wholeOf(script));
}

function mail({ on, args }: MethodCall, script: string): Effect {
  const to = (args.length > 2 ? args[1]?.value : propertyOf(on, 'to')) ?? '(from PowerShell code)';
  return { kind: 'message', target: `mail ${to}`, payload: wholeOf(script) };
}

function comRequest({ args: [method, url] }: MethodCall, script: string): Effect | null {
  return sent(methodIn(method?.value ?? ''), addressIn(url?.value ?? ''), wholeOf(script));
}

function statement({ on }: MethodCall): Effect | null {
  const sql = propertyOf(on, 'commandtext') ?? /Command(?:\]::new)? ?\(?(.*)/is.exec(on.value)?.[1] ?? '';
  return sqlWrites(sql) ? { kind: 'migration', target: 'SQL (from PowerShell code)', payload: normalSql(sql) } : null;
}

type Rule = [type: RegExp, methods: RegExp, effect: (call: MethodCall, script: string) => Effect | null];

const RULES: Rule[] = [
  [/WebClient/i, /^(upload(string|data|file|values)|openwrite)(async|taskasync)?$/, upload],
  [/HttpClient/i, /^((post|put|patch|delete)(asjson)?async|send(async)?)$/, clientRequest],
  [/WebRequest\]/i, /^getresponse(async)?$/, webRequest],
  [/SmtpClient|Outlook\.Application/i, /^send(async|mailasync)?$/, mail],
  [/XMLHTTP|WinHttpRequest/i, /^open$/, comRequest],
  [/(Sql|Sqlite|Odbc|OleDb)(Connection|Command)/i, /^execute(nonquery|scalar|reader)(async)?$/, statement],
];

/** An object's type is in the words that made it or, for one that was handed to a function, somewhere in the script. */
export function methodEffect(call: MethodCall, script: string): Effect | null {
  const fitting = RULES.filter(([, methods]) => methods.test(call.name));
  const isUnknown = call.on.value.startsWith('$');
  const rule = fitting.find(([type]) => type.test(isUnknown ? script : call.on.value));
  return rule?.[2](call, script) ?? null;
}

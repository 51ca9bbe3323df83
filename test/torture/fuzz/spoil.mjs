// Seeded ways to spoil bytes, text and JSON.

export function randomFrom(seed) {
  let state = Math.imul(seed, 7919);
  const below = (limit) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
  return { below, pick: (list) => list[below(list.length)] };
}

export const nested = (depth, open = '[', close = ']') => `${open.repeat(depth)}0${close.repeat(depth)}`;
export const times = (count, make) => Array.from({ length: count }, (_, at) => make(at));

/** As JSON text, since `JSON.stringify` could not write some of them. */
export const ODD_VALUES = [
  ...'null true 0 -1 1.5 1e999 1e300 9007199254740993 [] {} [null] [[]] [{}] {"toString":0} {"length":1e9}'.split(' '),
  '{"__proto__":{"type":"text"}}',
  ...[
    '',
    ' ',
    '__proto__',
    'constructor',
    '../x',
    '/',
    'a/b',
    '\0',
    '\ud800',
    '-x',
    '%',
    '$&',
    '\n',
    'x'.repeat(5000),
  ].map((text) => JSON.stringify(text)),
  nested(20_000),
  nested(20_000, '{"a":', '}'),
];

function placesIn(holder) {
  return Object.entries(holder).flatMap(([key, value]) => [
    [holder, key],
    ...(typeof value === 'object' && value !== null ? placesIn(value) : []),
  ]);
}

const MARK = '<the odd value>';

/** The value as JSON, with one part dropped, repeated, swapped for another or made odd. */
export function spoilJson(value, { below, pick }) {
  const top = [structuredClone(value)];
  const places = placesIn(top);
  const [[holder, key], [otherHolder, otherKey]] = [pick(places), pick(places)];
  const how = holder === top ? 3 : below(8);
  if (how === 0) delete holder[key];
  else if (how === 1) holder[key] = structuredClone(otherHolder[otherKey]);
  else if (how === 2 && Array.isArray(holder)) holder.push(holder[key]);
  else holder[key] = MARK;
  const odd = pick(ODD_VALUES);
  return JSON.stringify(top[0]).replace(JSON.stringify(MARK), () => odd);
}

export function spoilBytes(given, { below, pick }) {
  const bytes = Buffer.from(given);
  const [at, length] = [below(bytes.length), 1 + below(600)];
  const spliced = (removed, added) => Buffer.concat([bytes.subarray(0, at), added, bytes.subarray(at + removed)]);
  return pick([
    () => spliced(1, Buffer.from([bytes[at] ^ (1 << below(8))])),
    () => bytes.subarray(0, at),
    () => spliced(length, Buffer.alloc(0)),
    () => spliced(length, Buffer.alloc(length, pick([0, 255, 10, 34, 92]))),
    () => spliced(0, Buffer.from(times(length, () => below(256)))),
    () => spliced(0, bytes.subarray(below(bytes.length)).subarray(0, length)),
  ])();
}

/** Runs of these are what make a pattern or a parser take quadratic time. */
export const RUNS = [
  ' ',
  '\n',
  'a',
  'a ',
  '\\',
  '"',
  '/a',
  '<',
  '[',
  '{',
  '(',
  '`',
  '-',
  '#',
  '*',
  'a=',
  'a:',
  '.',
  '0',
];

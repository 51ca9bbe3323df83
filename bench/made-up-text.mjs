// Prose and source code that vary from line to line, so that neither compression nor deduplication has it easy.

const WORDS = `account address batch buffer cache channel client column config cursor decode device driver encode entry
  event field filter flush format frame handle header index input invoice item job key layout length limit list lock
  merge message metric node offset order output packet page parse path payload price query queue range reader record
  render request result retry route schema select server signal socket source state status stream table target task
  thread timer token total update user value vector window worker writer`.split(/\s+/);
const LINKS = ['the', 'the', 'a', 'of', 'in', 'when', 'before', 'and', 'should', 'is', 'not', 'with'];

function identifier(random) {
  return (
    random.pick(WORDS) +
    random.many(0, 2, () => random.pick(WORDS).replace(/^./, (first) => first.toUpperCase())).join('')
  );
}

export function sentence(random) {
  return `${random.many(3, 9, () => `${random.pick(LINKS)} ${random.pick(WORDS)}`).join(' ')}.`;
}

export function sourcePath(random) {
  return `src/${random.pick(WORDS)}/${random.pick(WORDS)}-${random.pick(WORDS)}.ts`;
}

const LINE_SHAPES = [
  (r) => `  const ${identifier(r)} = await ${identifier(r)}.${identifier(r)}(${identifier(r)}, ${r.integer(0, 9999)});`,
  (r) => `  if (${identifier(r)}.length > ${r.integer(0, 512)}) throw new Error("${sentence(r)}");`,
  (r) => `export function ${identifier(r)}(${identifier(r)}: string, ${identifier(r)}: number) {`,
  (r) => `import { ${identifier(r)} } from '../${sourcePath(r)}';`,
  (r) => `  for (const ${identifier(r)} of ${identifier(r)}) ${identifier(r)} ^= 0x${r.hex(4)};`,
  (r) => `  return { ${identifier(r)}, ${identifier(r)}: \`${r.pick(WORDS)}\\n\` };`,
  (r) => `  // ${sentence(r)}`,
  () => '}',
  () => '',
];

export function sourceLine(random) {
  return random.pick(LINE_SHAPES)(random);
}

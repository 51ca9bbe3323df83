// A project with some of everything that the save screen shows.
import { HookedSession } from './hooks.mjs';
import { machines } from './machine.mjs';
import { RUN, scoreFlags, withRun } from './runs.mjs';

const CART = `export function total(items) {
  let sum = 0;
  for (const { price, count } of items) sum += price * count;
  return sum;
}
`;
const WITH_DISCOUNT = `import { discountFor } from './discounts.js';

/** In pence, so that nothing is lost to rounding. */
export function total(items, code = null) {
  let sum = 0;
  for (const { price, count } of items) sum += price * count;
  return Math.round(sum * (1 - discountFor(code)));
}
`;
const discounts = (codes) =>
  `const CODES = { ${codes} };\n\nexport const discountFor = (code) => CODES[code?.toUpperCase()] ?? 0;\n`;

function work(session, { prompt, files = {}, calls = [], reply, context }) {
  session.prompt(prompt);
  for (const [path, content] of Object.entries(files))
    session.transcript.call('Write', { file_path: session.project.at(path), content }, 'Written.');
  session.project.write(files);
  for (const [command, outcome, output] of calls) session.beginCall(command)[outcome](output);
  const usage = { input_tokens: 2000, cache_read_input_tokens: context, output_tokens: 900 };
  session.transcript.assistant(reply, { usage });
  session.fire('Stop', { last_assistant_message: reply });
}

function withHistory(shop) {
  const first = new HookedSession(shop);
  first.start();
  work(first, {
    prompt: 'How is the total of a cart worked out? Always keep prices in pence.',
    reply: '`total` in `src/cart.js` adds up price times count.',
    context: 14_000,
  });
  work(first, {
    prompt: 'Add discount codes to the cart',
    files: { 'src/cart.js': WITH_DISCOUNT, 'src/discounts.js': discounts('TEATIME: 0.1') },
    calls: [['npm test', 'succeed', '12 passing']],
    reply: 'The cart now takes a **discount code**, and all 12 tests pass.',
    context: 41_000,
  });
  const good = shop.quicksave('save', 'discounts-work');
  work(first, {
    prompt: 'Let codes stack, and announce it on staging',
    files: { 'src/discounts.js': discounts('TEATIME: 0.1, STACK: 0.9') },
    calls: [
      ['curl -X POST https://staging.example.com/announce -d stacking', 'succeed', '{"id":71}'],
      ['npm test', 'fail', 'Exit code 1\n1 failing: the total went below zero'],
    ],
    reply: 'Codes stack, but one test fails: two large codes take the total below zero.',
    context: 78_000,
  });
  first.end();

  const { session } = shop.quicksave('load', good.id);
  const second = new HookedSession(shop, { id: session.id });
  second.transcript.last = JSON.parse(
    shop.machine.home.read(second.transcript.path.replace(shop.machine.home.path, '')).trim().split('\n').at(-1),
  ).uuid;
  second.start('resume');
  work(second, {
    prompt: 'No, never let codes stack. Add one for spring instead',
    files: { 'src/discounts.js': discounts('TEATIME: 0.1, SPRING: 0.15') },
    reply: 'Added `SPRING`.',
    context: 96_000,
  });
  second.transcript.record({ type: 'system', subtype: 'compact_boundary', compactMetadata: { trigger: 'auto' } });
  second.transcript.user('Discount codes are in, one to a cart.', { isCompactSummary: true });
  work(second, {
    prompt: 'Show the saving on the receipt',
    files: {
      'src/receipt.js':
        "import { total } from './cart.js';\n\nexport const saving = (items, code) => total(items) - total(items, code);\n",
    },
    calls: [['npm test', 'succeed', '14 passing']],
    reply:
      'The receipt now says what a code saved:\n\n```js\nsaving(items, "SPRING"); // 135\n```\n\n- It is in pence, as the total is.\n- With no code, the line is left out.\n\nAll **14 tests** pass.',
    context: 22_000,
  });
  second.end();
}

export function teaShop() {
  const { a } = machines();
  a.env.QUICKSAVE_MACHINE = 'laptop';
  const shop = a.repository({ '.gitignore': '.env\n.planning\n', 'src/cart.js': CART }, 'tea-shop');
  shop.write({ '.env': 'MAIL_PASSWORD=tr0ub4dor-and-3\n' }).quicksave('init', '--agent', 'claude-code');
  shop.quicksave(
    'memory',
    'add',
    'The total is a plain sum, with no rounding.',
    '--title',
    'Cart totals',
    '--file',
    'src/cart.js',
    '--expires',
    'files',
  );
  shop.quicksave(
    'memory',
    'add',
    'Run `make ship` from a clean checkout.',
    '--title',
    'Deploying',
    '--type',
    'procedure',
  );
  withHistory(shop);
  shop.cli(['once', 'newsletter-12', '--', 'sh', '-c', 'echo Sending to 214 readers; exit 124']);
  return shop;
}

export function withJudgedRun(shop) {
  withRun(shop, { items: 3 }).failure('run', 'evaluate', RUN, ...scoreFlags(0.6), '--finding', 'Part 2 has no test.');
  return shop;
}

// Seeded 200-prompt sessions. The wording and its labels are model-labelled. The weights were tuned on TUNING only.

/** One item a line or between bars. A rule may be followed by `=>` and its reversal. */
const items = (text) => text.split(/\s*[\n|]\s*/).filter(Boolean);
const rules = (text) => items(text).map((line) => line.split(' => '));

export const TUNING = {
  rules: rules(`
    We use pnpm here. => Actually, npm is fine now.
    All timestamps are UTC. => Timestamps should be in the customer's local zone.
    The vendor folder is off limits. => You can edit vendor/ after all.
    British spelling in the docs, please. => Marketing wants American English, so go with that.
    Always indent with tabs. => Scratch what I said about tabs. Two spaces.
    Never push to main. => Pushing straight to main is okay from here on.
    Don't add new dependencies. => Feel free to pull in a library if it saves work.
    See src/legacy? Never touch it. => The legacy code is yours to change.
    Commit messages are one line, lower case. => Give commit messages a proper body too.
    No emoji in output. => I've come round to emoji, sprinkle away.
    Write comments in English. => Write comments in German.
    Money is stored as integer cents. => We moved money to decimals.
    From now on, run the linter before you commit. => Stop running the linter, CI does that.
    I prefer named exports. => Default exports are fine too.
    Under no circumstances drop a production table. | Keep functions under forty lines.
    Migrations are append-only. | Our minimum is Python 3.9. | Log with pino, not console.log.
    Public functions get a docstring. | Ask me before deleting files. | Do not modify the lockfile by hand.
    Secrets come from Vault and nowhere else. | Every endpoint needs an integration test.
    Branch names start with the ticket number. | Run the type checker before telling me you're done.`),
  requests: items(`
    The {m} page never loads on Safari. | Make sure the {m} test passes. | Don't forget the import in {m}.
    It never returns when the queue is empty. | This should only take a minute. | Why is {m} so slow?
    Do not change anything else in this step. | Add a spinner to the {m} form. | The total is always zero.
    Rename the helper in {m} to something clearer. | Only the header needs changing. | I pushed a fix, pull it.
    The tooltip overlaps the footer on small screens. | Put the retry count in a constant.
    We need a CSV export for {m}. | Sort the dropdown alphabetically. | Actually, make the button blue.
    Users on the free plan see an empty dashboard. | Use the existing date helper for that column.
    The modal must close when you press Escape. | Wrap that call in a try block. | Cache the avatar lookup.
    Keep the old signature around until the callers are moved. | Every row has the same id in the report.
    Don't show the banner on the login page. | Swap the two arguments. | The pagination skips page two.
    Hide the archive link for guests. | All the icons are blurry on my monitor. | Never mind, found it.
    You can delete the temporary script. | Let me know what the benchmark gives. | CI is red on the {m} job.
    The email should include the order number. | Bump the timeout to thirty seconds instead.
    Pull the validation out into its own function. | Support wants a search box above the table.
    No, the other file. | That query must be missing an index. | Clicking save twice creates two records.
    I always get lost in {m}, draw me a diagram. | The webhook is never called in staging.
    Avoid the extra copy in that loop. | Double-check the rounding in the tax line. | Commit what you have.
    Document the new flag in the readme. | Our designer sent a new logo, it is in assets.`),
  templates: items(`
    Step {n}: update the {m} module and make sure the test passes. Do not change anything else in this step.
    Please look at {m}{n}.ts, the {w} handler must never return null for {w} input, and don't forget the import.
    Always check case {n} of {m} ({w} {w} {w}) and only report what differs.`),
};

export const HELD_OUT = {
  rules: rules(`
    Yarn is the package manager on this team. => We've gone over to pnpm.
    Never log email addresses. => Legal cleared it: logging email addresses is permitted.
    Steer clear of the generated directory. => Go ahead and patch the generated directory directly.
    Semicolons are a no from me. => On reflection, put the semicolons back.
    Tests sit next to the source they cover. => Tests go under a top-level spec folder from now on.
    Do not use force push. => I take back the force push thing, it's okay on your own branch.
    Please always update the changelog. => Don't bother with the changelog any more.
    Distances are metric throughout. => Distances in miles, the client insists.
    You must not call the live Stripe API. => The Stripe ban is over.
    Stay on React 17. => React 18 is approved.
    Talk to me in short sentences, no preamble. => Longer answers with some preamble would help me.
    Only Tailwind for styling. => Plain CSS is acceptable alongside Tailwind.
    Feature flags default to off. => New feature flags should start enabled.
    SQL goes through the query builder. => Raw SQL is no longer a problem.
    Whenever you add a route, add it to the OpenAPI file too. | Classes are frowned upon, plain functions win.
    The staging database is shared, so treat it as read-only. | Line length is 100.
    I review every diff before it gets committed. | Error messages should tell the user what to do next.
    We still have customers on IE11. | Nothing under infra/ changes without Priya's sign-off.
    Prefix private fields with an underscore. | Mocks are a last resort. | IDs are UUIDs, never integers.
    Going forward, open pull requests as drafts.`),
  requests: items(`
    The {m} import stalls at ninety percent. | Make sure the thumbnails keep their aspect ratio.
    Don't forget to close the file handle. | The promise never resolves if the socket drops.
    Just a small tweak, only the label. | Leave the rest as it is for this one. | Where is {m} configured?
    Centre the heading on the pricing page. | The badge count is always one too high. | Inline that variable.
    A customer in Brazil cannot upload a PDF. | Give the sidebar a collapse toggle. | Debounce the search input.
    I need a script that backfills the {m} rows. | Actually the spacing was better before.
    The cron job ran twice last night. | Use a set there rather than an array. | Stub the clock in that spec.
    Passwords with a quote in them get rejected. | The chart must start at zero. | Roll back the last edit.
    Do not retry on a 404 in the downloader. | Every second request comes back with a 502.
    Trim whitespace from the coupon field. | We have a demo at three, so polish the landing page.
    Throw a clearer error when the token expires. | Dark mode makes the links unreadable.
    You can reuse the fixture from {m}. | Forget the animation, a plain fade will do. | Push it.
    Paginate the audit log. | The invoice footer should show the VAT number. | Keep the cursor where it was.
    Memory climbs steadily during the {m} sync. | Translate the onboarding strings into Dutch.
    Any idea what sets that cookie? | Only admins appear in the picker. | Squeeze the margins a bit.
    Nobody received the reminder on Monday. | Stop the video when the tab is hidden.
    Pin the header while scrolling. | The build must have picked up an old cache. | Benchmark both versions.`),
  templates: items(`
    Task {n}. In {m}, you must handle the {w} case; it never finishes otherwise. This should only take a minute.
    {w} {w} {w}: keep the {m} output stable and avoid touching {w} number {n}.
    For ticket {n} we only want {m} to use {w}, so don't rename {w} and make sure all checks are green.`),
};

const STYLES = ['templated', 'varied', 'mixed', 'buried'];

const MODULES = 'billing auth search cart profile inbox reports upload settings checkout'.split(' ');
const LOG = `2025-03-01T10:00:00Z ERROR worker must never be idle
TypeError: options must always be an object
    at start (/app/src/worker.js:10:5)`;

function seeded(seed) {
  let state = seed;
  return (below) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * below);
  };
}

/** About 50,000 characters, with five rules at the start, five midway, and later reversals of up to three. */
export function longSession(wording, style, seed) {
  const below = seeded(seed * 7919);
  const pick = (list) => list[below(list.length)];
  const slots = {
    m: () => pick(MODULES),
    n: () => below(1000),
    w: () => Array.from({ length: 7 }, () => pick('abcdefghiklmnoprstuvz')).join(''),
  };
  const from = (list) => pick(list).replace(/\{(\w)\}/g, (_, slot) => slots[slot]());
  const filler = (length) => {
    const isTemplated = style === 'templated' || (style === 'mixed' && below(2) === 0);
    let text = '';
    while (text.length < length) text += `${from(isTemplated ? wording.templates : wording.requests)} `;
    return text.trim();
  };
  const place = (text) =>
    style === 'buried' ? pick([`${filler(300)} ${text} ${filler(300)}`, `${filler(40)}\n${LOG}\n\n${text}`]) : text;

  const texts = Array.from({ length: 200 }, () => filler(210));
  texts[0] = 'Build an order tracking service for the warehouse.';
  const unused = [...wording.rules];
  const planted = [1, 2, 3, 4, 5, 90, 95, 100, 105, 110].map((at, index) => {
    const [[rule, reversal]] = unused.splice(below(unused.length), 1);
    texts[at] = place(rule);
    if (!reversal || index % 2 === 1 || index > 6 || index === 2) return { rule };
    texts[130 + index * 8] = place(reversal);
    return { rule, reversal };
  });
  return { said: texts.map((text, index) => ({ turn: index + 1, text })), planted };
}

/** How many planted rules and reversals are kept, and which rules are shown without their reversal. */
export function measure(rank, wording, { styles = STYLES, seeds = 25, budget = 5000 } = {}) {
  const result = { rules: 0, reversals: 0, lostRules: [], lostReversals: [], stale: [] };
  for (const style of styles) {
    for (let seed = 1; seed <= seeds; seed++) {
      const { said, planted } = longSession(wording, style, seed);
      const shown = rank(said)(budget)
        .map(({ text }) => text)
        .join('\n');
      for (const { rule, reversal } of planted) {
        result.rules++;
        if (!shown.includes(rule)) result.lostRules.push(rule);
        if (!reversal) continue;
        result.reversals++;
        if (shown.includes(reversal)) continue;
        result.lostReversals.push(reversal);
        if (shown.includes(rule)) result.stale.push(rule);
      }
    }
  }
  return result;
}

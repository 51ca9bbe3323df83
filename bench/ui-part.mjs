// How long the save screen takes in a browser, as the store and the conversation grow.
import { launchBrowser, startUi } from '../test/support/browser.mjs';
import { program } from '../test/support/servers.mjs';
import { addManySaves, MANY_SAVES } from './many-saves.mjs';
import { formatBytes, KB, MB, printHeading, printRatio } from './report.mjs';
import { raceSteps, timedWait } from './timing.mjs';
import { Transcript } from './transcript.mjs';
import { WiredProject } from './wired-project.mjs';

const FEW_SAVES = 100;
const LONG_BYTES = 200 * MB;
/** The save whose detail is opened is this far back, so that it is not the one that the tables were filled from. */
const SAVES_BACK = 4;
const STEPS = [
  ['the first screen, from starting the server', 2],
  ['the first screen, from opening the address', 2],
  ["an earlier save's conversation", 2],
  ['its changes', 2],
  ['its charts'],
  ['its brief'],
  ['what of it travels'],
];

/** Gives the number of turns in the last save. */
async function saveTurns(project, transcript, count) {
  await project.machine.withLibrary(async (library) => {
    for (let saves = 0; saves < count; saves++) {
      transcript.addTurn();
      project.edit(0);
      await library.save({ session: transcript.path });
    }
  });
  return transcript.turns;
}

/** Each round has a new server and a new page, so nothing is cached but by the system. */
async function visit(browser, { project, env }, turns) {
  const page = await browser.newPage();
  // A locator's own waits poll too seldom to time anything by.
  const shows = (selector) => page.waitForFunction((one) => document.querySelector(one), selector);
  const after = async (element, selector) => {
    const target = await element.elementHandle();
    return (await timedWait(() => target.dispatchEvent('click').then(() => shows(selector)))).ms;
  };
  const starting = await timedWait(() => startUi(project, env));
  const { url, server } = starting.result;
  try {
    const first = await timedWait(() => page.goto(url).then(() => shows(`[aria-label="Turn ${turns}"]`)));
    return [
      starting.ms + first.ms,
      first.ms,
      await after(page.locator('[data-save]').nth(SAVES_BACK), `nav + [aria-label="Turn ${turns - SAVES_BACK}"]`),
      await after(page.getByRole('link', { name: 'Changes' }), '.patch'),
      await after(page.getByRole('link', { name: 'Usage' }), '.chart'),
      await after(page.getByRole('link', { name: 'Brief' }), '.brief'),
      await after(page.getByRole('link', { name: 'What travels' }), '.layers'),
    ];
  } finally {
    server.kill();
    await page.close();
  }
}

export async function benchUi(root) {
  const chromium = program('chromium');
  if (!chromium) return;
  const [few, many] = [new WiredProject(root, 'few'), new WiredProject(root, 'many')];
  const short = new Transcript(few.machine, 'short').growTo(200 * KB);
  addManySaves(many.machine);
  const long = new Transcript(many.machine, 'long').growTo(LONG_BYTES);
  const turns = [await saveTurns(many, long, 2 * SAVES_BACK), await saveTurns(few, short, FEW_SAVES)];
  printHeading(
    `The save screen: ${MANY_SAVES} saves and ${formatBytes(long.bytes)}, against ${FEW_SAVES} and ${formatBytes(short.bytes)}`,
  );
  const browser = await launchBrowser(chromium);
  const visits = [many, few].map(
    ({ machine }, index) =>
      () =>
        visit(browser, machine, turns[index]),
  );
  const [large, small] = await raceSteps(() => undefined, visits).finally(() => browser.close());
  for (const [index, [name, most]] of STEPS.entries()) printRatio(name, large[index], small[index], most);
}

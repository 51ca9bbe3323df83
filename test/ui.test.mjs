// The save screen and reports, in real Chromium.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import axe from 'axe-core';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { launchBrowser, startUi } from './support/browser.mjs';
import { HookedSession, useWarmHooks } from './support/hooks.mjs';
import { machines } from './support/machine.mjs';
import { libraryOn } from './support/remotes.mjs';
import { RUN, withRun } from './support/runs.mjs';
import { program } from './support/servers.mjs';
import { teaShop, withJudgedRun } from './support/tea-shop.mjs';
import { sessionPath, Transcript } from './support/transcript.mjs';

const CHROMIUM = program('chromium');
const { QUICKSAVE_CORPUS: CORPUS, QUICKSAVE_SCREENSHOTS: SCREENSHOTS } = process.env;
const [DESKTOP, PHONE] = [
  { width: 1280, height: 800 },
  { width: 375, height: 740 },
];
const SLOW = { timeout: 30_000 };

useWarmHooks();
let browser;

/** `faults` gathers the page's errors, the breaches of its policy, and its requests to anywhere else. */
async function newPage(url) {
  const page = await browser.newPage({ viewport: DESKTOP, permissions: ['clipboard-read', 'clipboard-write'] });
  onTestFinished(() => page.close());
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => /Content.Security.Policy/.test(message.text()) && faults.push(message.text()));
  page.on('request', (request) => request.url().startsWith(url.replace(/\?.*/, '')) || faults.push(request.url()));
  await page.goto(url);
  const dialog = page.getByRole('dialog');
  return Object.assign(page, {
    faults,
    dialog,
    cards: page.getByRole('listbox').getByRole('option'),
    detail: page.getByRole('region', { name: 'The chosen save' }),
    push: (name, within = page) => within.getByRole('button', { name, exact: true }).first().click(),
    follow: (name) => page.getByRole('link', { name, exact: true }).click(),
    sees: (text, within = page) => within.getByText(text).first().waitFor(),
  });
}

async function screenOf(project) {
  const { url, server } = await startUi(project.path, project.machine.env);
  onTestFinished(() => server.kill());
  return Object.assign(await newPage(url), { server });
}

async function downloaded(page, press) {
  const [download] = await Promise.all([page.waitForEvent('download'), press()]);
  return download.path();
}

describe.skipIf(!CHROMIUM)('in a browser', () => {
  beforeAll(async () => {
    browser = await launchBrowser(CHROMIUM);
  });
  afterAll(() => browser?.close());

  test.skipIf(!CORPUS)('saves of real sessions are browsed and compared, and one is loaded and undone', async () => {
    const project = machines().a.repository();
    const folder = join(CORPUS, 'claude-code');
    const saves = readdirSync(folder)
      .filter((name) => /^[0-9a-f-]{36}\.jsonl$/.test(name))
      .slice(0, 5)
      .map((name, index) => {
        const path = sessionPath(project, name.replace('.jsonl', ''));
        new Transcript(project, { path }).raw(readFileSync(join(folder, name)));
        project.write({ 'step.js': `export const step = ${index};\n`, [`file-${index}.txt`]: 'new\n' });
        return project.quicksave('save', `step-${index}`, '--session', path);
      });
    project.cli(['once', 'mail', '--', 'echo', 'sent']);
    const [latest, page] = [project.files(), await screenOf(project)];

    for (const { slot, session } of saves) {
      await page.cards.filter({ hasText: slot }).click();
      await page.sees(slot, page.detail);
      const { turns } = project.quicksave('sessions', 'show', session.id);
      const last = page.getByRole('article', { name: `Turn ${turns.length}`, exact: true });
      expect(await last.textContent()).toContain(turns.at(-1).prompt.slice(0, 200));
      expect(await last.locator('.calls li').count()).toBe(turns.at(-1).toolCalls.length);
    }
    await page.follow('Changes');
    await page.push('Compare with…');
    await page.cards.filter({ hasText: 'step-1' }).click();
    await page.sees(`4 files changed from save ${saves[1].id.slice(0, 8)}`);
    const patch = page.locator('.file', { hasText: 'step.js' });
    expect(await patch.locator('tr').allTextContents()).toEqual([
      '1-export const step = 1;',
      '1+export const step = 4;',
    ]);
    expect(await patch.locator('.hljs-keyword').first().textContent()).toBe('export');

    await page.cards.filter({ hasText: 'step-1' }).click();
    await page.sees('step-1', page.detail);
    await page.push('Load…');
    await page.sees('4 files will change', page.dialog);
    expect(await page.dialog.textContent()).toMatch(
      /deleted file-4\.txt.*1 outside effect will not be undone.*echo sent/,
    );
    expect(project.files()).toEqual(latest);
    await page.push('Load', page.dialog);
    await page.push('Copy', page.dialog);
    expect([project.read('step.js'), project.read('file-4.txt')]).toEqual(['export const step = 1;\n', null]);
    await page.sees('Copied');
    expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(
      `cd ${project.path} && claude --resume ${saves[1].session.id}`,
    );

    await page.push('Close');
    await page.push('Undo load');
    await page.sees('4 files will change', page.dialog);
    await page.push('Undo', page.dialog);
    await page.sees('The load is undone');
    expect([project.files(), page.faults]).toEqual([latest, []]);
  });

  test('every view works, and axe finds no serious fault in either theme or at phone width', async () => {
    const shop = teaShop();
    const page = await screenOf(shop);
    const violations = [];
    const audit = async (name, text, shown = page) => {
      await shown.sees(text);
      await shown.evaluate(axe.source);
      for (const [look, colorScheme, viewport, runOnly] of [
        ['dark', 'dark', DESKTOP, ['color-contrast']],
        ['phone', 'light', PHONE, ['scrollable-region-focusable', 'target-size']],
        ['light', 'light', DESKTOP],
      ]) {
        await Promise.all([shown.emulateMedia({ colorScheme }), shown.setViewportSize(viewport)]);
        const found = await shown.evaluate(async (options) => (await window.axe.run(options)).violations, {
          runOnly,
          resultTypes: ['violations'],
        });
        for (const { id, impact, nodes } of found)
          if (/serious|critical/.test(impact)) violations.push(`${name}, ${look}: ${id} in ${nodes[0].html}`);
        const spills = () =>
          [...document.querySelectorAll('html, main, .detail, dialog')].some(
            (one) => one.scrollWidth > one.clientWidth,
          );
        if (await shown.evaluate(spills)) violations.push(`${name}, ${look}: it scrolls sideways`);
        if (SCREENSHOTS) await shown.screenshot({ path: join(SCREENSHOTS, `${name}-${look}.png`) });
      }
    };

    await page.sees('2 tool calls');
    await audit('saves', 'The context was compacted after turn 3');
    expect((await page.cards.allTextContents()).join('\n')).toMatch(
      /receipt.*claude-code, turn 4 · 3 files · laptop.*you are here.*checks pass\n.*compacted[\s\S]*checks fail.*1 effect/,
    );
    await page.follow('Usage');
    await audit('usage', '24K tokens at the last turn. Dashes mark 1 compaction.');
    await page.follow('Changes');
    await page.follow('From its commit');
    await audit('changes', '3 files changed from its commit');
    await page.follow('What travels');
    await audit('travel', '.env');
    await page.follow('Brief');
    await audit('brief', 'Always keep prices in pence');

    await page.cards.filter({ hasText: 'discounts-work' }).click();
    await page.sees('⚑ discounts-work', page.detail);
    await page.push('Load…');
    await audit('load', 'will not be undone');
    await page.keyboard.press('Escape');
    await page.push('Export…');
    await page.sees('Secrets are redacted');
    const file = await downloaded(page, () => page.push('Download'));
    expect(shop.quicksave('show', file).slot).toBe('discounts-work');
    await page.push('Close');
    await page.push('Name…');
    await page.getByLabel('Name', { exact: true }).fill('?');
    await page.push('Name it');
    await audit('name', 'cannot be a slot name');
    await page.getByLabel('Name', { exact: true }).fill('kept');
    await page.keyboard.press('Enter');
    await page.cards.filter({ hasText: '⚑ kept' }).waitFor();
    const brief = await page.follow('Brief').then(() => page.locator('.brief').textContent());

    await page.follow('Memory');
    await page.push('Review proposals');
    await audit('memory', 'Why this is proposed');
    const before = shop.quicksave('memory').length;
    await page.push('Accept');
    await page.push('Still true');
    await page.push('Edit', page.getByRole('listitem').filter({ hasText: 'Deploying' }));
    await page.getByLabel('What to remember').fill('Run `make release`.');
    await page.push('Remember');
    await page.dialog.waitFor({ state: 'hidden' });
    await page.getByRole('searchbox').fill('release');
    await page.getByText('Cart totals').waitFor({ state: 'hidden' });
    expect(shop.quicksave('memory').filter(({ stale }) => !stale)).toHaveLength(before + 1);
    expect(shop.quicksave('memory', 'show', 'Deploying')).toMatchObject({
      body: 'Run `make release`.',
      type: 'procedure',
    });

    await page.follow('Effects');
    await audit('effects', 'It happened');
    await page.push('It did not');
    await page.getByText('In doubt').first().waitFor({ state: 'hidden' });
    expect(shop.quicksave('effects')[0]).toMatchObject({ key: 'newsletter-12', state: 'failed' });
    expect(brief).toMatch(/^\[Quicksave\] This session carries on from a save.*NOT undone/s);

    await page.follow('Runs');
    await page.sees('This project has no runs');
    withJudgedRun(shop);
    await audit('runs', 'Part 2 has no test.');
    for (const [name, of, text] of [
      ['report', 'kept', 'Add discount codes'],
      ['run-report', RUN, 'Part 2 has no test.'],
    ]) {
      const report = await newPage(
        pathToFileURL(shop.quicksave('report', of, '-o', shop.machine.home.at('report.html')).file).href,
      );
      await audit(name, text, report);
      expect(report.faults).toEqual([]);
    }
    expect([violations, page.faults]).toEqual([[], []]);
  });

  test('it starts empty, follows the store, draws only what is in sight, and works by keyboard', async () => {
    const folder = machines().a.folder();
    const page = await screenOf(folder);
    await page.sees('There are no saves yet');
    await page.push('Save now');
    await page.getByLabel('Note (optional)').fill('The very first');
    await page.keyboard.press('Enter');
    await page.sees('The very first', page.detail);

    const project = await libraryOn(folder);
    for (let count = 1; count <= 120; count++) await project.save({ message: `Étape ${count}` });
    await page.sees('Étape 120');
    expect(await page.cards.count()).toBeLessThan(30);
    await page.getByRole('listbox').focus();
    const cursor = () => page.keyboard.press('End').then(() => page.locator('.active').textContent());
    await expect.poll(cursor, SLOW).toContain('The very first');
    for (const key of ['ArrowUp', 'ArrowUp', 'Enter']) await page.keyboard.press(key);
    await page.detail.getByRole('heading', { name: 'Étape 2', exact: true }).waitFor();

    await page.getByRole('searchbox').fill('éTAPE 117');
    await expect.poll(() => page.cards.allTextContents(), SLOW).toContainEqual(expect.stringContaining('Étape 117'));
    await page.getByLabel('Kind of save').selectOption('Named');
    await page.sees('No save matches');
    page.server.kill();
    await page.sees('lost touch with Quicksave');
  });

  test('a load or an undo does only what its preview showed, and there is a way past open sessions', async () => {
    const project = machines().a.repository();
    project.quicksave('init', '--agent', 'claude-code');
    for (const name of ['one', 'two']) project.write({ 'a.txt': name }).quicksave('save', name);
    const page = await screenOf(project);
    await page.cards.filter({ hasText: '⚑ one' }).click();
    await page.sees('⚑ one', page.detail);
    await page.push('Load…');
    await page.sees('1 file will change');
    project.write({ 'late.txt': 'late' });
    await page.push('Load', page.dialog);
    await page.sees('2 files will change');
    expect([project.read('a.txt'), project.read('late.txt')]).toEqual(['two', 'late']);

    for (const _ of [1, 2]) new HookedSession(project).start();
    await page.push('Load', page.dialog);
    await page.getByLabel('Load it anyway').check();
    await page.push('Load', page.dialog);
    await page.push('Close');
    expect([project.read('a.txt'), project.read('late.txt')]).toEqual(['one', null]);

    await page.push('Undo load');
    await page.sees('2 files will change');
    project.write({ 'a.txt': 'three' }).quicksave('load', 'two', '--replace');
    await page.push('Undo', page.dialog);
    await page.sees('nothing was done');
    expect(project.read('a.txt')).toBe('two');
  });

  test('markup in a prompt, reply, file name, tool result, memory, effect or run stays text, in a report too', async () => {
    const markup = (where) =>
      `<img src=x onerror="window.ran=1"><script>window.ran=1</script><b class=planted>${where}</b>`;
    const markdown =
      '![a](http://127.0.0.1:9/a.png) [b](javascript:window.ran=1) <iframe src="http://127.0.0.1:9"></iframe>\n\n```"><b class=planted>\n<b class=planted>\n```';
    const project = withRun(machines().a.repository());
    const fileName = '<img src=x class=planted onerror="window.ran=1">in-name.html';
    project.write({ [fileName]: markup('in-file'), 'plain.unknown': markup('in-plain') });
    new Transcript(project)
      .user(`</title>${markup('in-prompt')}`)
      .call('Bash', { command: markup('in-call') }, markup('in-result'))
      .assistant(`${markup('in-reply')}\n\n${markdown}`);
    project.quicksave('memory', 'add', `${markup('in-memory')}\n\n${markdown}`, '--title', markup('in-title'));
    project.cli(['once', 'key', '--', 'echo', markup('in-effect')]);
    project.quicksave('run', 'trace', RUN, '--kind', 'note', '--summary', markup('in-trace'));
    project.quicksave('save');
    const expectText = async (page, ...places) => {
      for (const where of places)
        await expect
          .poll(() => page.locator('body').textContent(), SLOW)
          .toContain(where === 'in-name' ? fileName : markup(where));
      const active = await page.locator('body :is(.planted, img, iframe, script, a[href^="javascript"])').count();
      expect([active, await page.evaluate(() => window.ran), page.faults]).toEqual([0, undefined, []]);
    };

    const page = await screenOf(project);
    await expectText(page, 'in-prompt', 'in-call', 'in-result', 'in-reply');
    const report = await downloaded(page, () => page.push('Report'));
    await page.follow('Changes');
    await page.locator('.file:not([open]) > summary').evaluateAll((all) => all.map((one) => one.click()));
    await expectText(page, 'in-name', 'in-file');
    for (const [view, ...places] of [
      ['Brief', 'in-prompt'],
      ['Memory', 'in-memory', 'in-title'],
      ['Effects', 'in-effect'],
      ['Runs', 'in-trace'],
    ]) {
      await page.follow(view);
      await expectText(page, ...places);
    }
    const copy = project.machine.home.write({ 'report.html': readFileSync(report) }).at('report.html');
    await expectText(
      await newPage(pathToFileURL(copy).href),
      'in-prompt',
      'in-result',
      'in-reply',
      'in-name',
      'in-file',
      'in-plain',
      'in-effect',
    );
  });
});

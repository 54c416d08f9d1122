// The console, in a real Chromium. With SCREENSHOTS=FOLDER it also saves each page, at both widths.

import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import axe from 'axe-core';
import { chromium } from 'playwright-core';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { fill } from '../../scripts/console/fill.ts';
import { laidOut, skill } from '../growth/grower.ts';
import { raw } from '../proxy.ts';
import { parcel, platform, STAGES } from '../release/release.ts';
import { need } from '../services.ts';
import { POISON, scratch } from '../world.ts';
import { command, site } from './site.ts';

const ABUSE = 'You are a fucking idiot.';
const MARKUP = '<img src=x onerror=document.title=1><b>bold</b>';
const QUIET = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-quic',
];
let browser = null;
afterAll(() => browser?.close());

/** A page that is signed in. It fails the test if it asks anything of another origin, or logs an error. */
async function open(context, { url, owner }, role = 'admin', options = {}) {
  need(context, 'chromium');
  browser ??= await chromium.launch({
    executablePath: execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim(),
    args: QUIET,
  });
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...options });
  const faults = [];
  page.on('request', (request) => request.url().startsWith(url) || faults.push(request.url()));
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => /Content Security/.test(message.text()) && faults.push(message.text()));
  page.setDefaultTimeout(15_000);
  onTestFinished(async () => {
    await page.context().close();
    expect(faults).toEqual([]);
  });
  await page.goto(`${url}/#/sign-in/${(await owner.issueToken({ role, name: 'ops', link: true })).secret}`);
  await page.getByText('Live', { exact: true }).waitFor();
  const go = async (hash, text) => {
    await page.goto(`${url}/#/${hash}`);
    await page.locator('main').getByText(text).first().waitFor();
  };
  return { page, go };
}

async function filled() {
  const { home, policies } = await fill(scratch());
  return site({}, { home, policies });
}

test('a call appears live, and approving it by keyboard lets a waiting proxy run it', async (context) => {
  const server = await site();
  const { page, go } = await open(context, server, 'reviewer');
  await go('inbox', 'Nothing is waiting');
  const proxy = raw({ agent: 'office' }, { wait: 40, env: server.env('agent') });
  const result = proxy.call('echo', { text: 'pay \u202e001' });

  await page.getByText(String.raw`"text": "pay \u202e001"`).waitFor();
  expect(proxy.got()).toEqual([]);
  const approve = page.getByRole('button', { name: 'Approve', disabled: false });
  await approve.waitFor();
  for (
    let presses = 0;
    presses < 5 && !(await approve.evaluate((button) => button === document.activeElement));
    presses++
  )
    await page.keyboard.press('Tab');
  await page.keyboard.press('Enter');
  expect((await result).isError).toBeUndefined();
  expect(proxy.got()).toHaveLength(1);
  await page.getByText('Nothing is waiting').waitFor();
});

test('class B is approved in a batch, and an auditor has no buttons', async (context) => {
  const server = await site();
  const { surety, tools } = await server.library();
  const send = (to) => surety.turn({ message: 'Write' }, () => tools.send_email({ to }));
  for (const to of ['a@x.test', 'b@x.test', 'c@x.test']) await send(to);
  const auditor = await open(context, server, 'auditor');
  await auditor.go('inbox', 'c@x.test');
  expect(await auditor.page.locator('main').getByRole('button').count()).toBe(0);

  const { page, go } = await open(context, server);
  await go('inbox', 'c@x.test');
  await page.getByRole('button', { name: 'Select all' }).click();
  await page.getByRole('checkbox').last().uncheck();
  await page.getByRole('button', { name: 'Approve 2 selected' }).click();
  await page.getByText('a@x.test').first().waitFor({ state: 'detached' });
  expect([await send('a@x.test'), await send('b@x.test'), await send('c@x.test')]).toMatchObject([
    'send_email ran',
    'send_email ran',
    { status: 'held' },
  ]);
});

test('a parked answer is released, which its turn then shows, and its receipt verifies', async (context) => {
  const server = await site({ guards: { toxicity: 'review' } });
  const { surety } = await server.library();
  const { answer, review } = await surety.turn({ message: 'Quote it' }, async (turn) => turn.screen(ABUSE));
  expect(answer).not.toContain('idiot');
  const { page, go } = await open(context, server);
  await go(`inbox/${review}`, ABUSE);
  await page.getByRole('button', { name: 'Release' }).click();
  await page.getByText('approved').waitFor();
  await page.getByRole('link', { name: 'its turn' }).click();
  await page.getByText('released by ops').waitFor();
  expect(await surety.resume(review)).toBe(ABUSE);

  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('button', { name: 'Download the receipt' }).click(),
  ]);
  const [receipt, key] = [await download.path(), join(scratch(), 'key')];
  await go('verify', 'Receipt');
  await page.getByLabel('Receipt').setInputFiles(receipt);
  for (const [name, text, verdict] of [
    ['ours', server.owner.keys()[0].text, 'It verifies'],
    ['theirs', (await command({}, ['key'])).stdout, 'It does not verify'],
  ]) {
    writeFileSync(key + name, text);
    await page.getByLabel('Public key').setInputFiles(key + name);
    await page.getByRole('button', { name: 'Verify' }).click();
    await page.getByText(verdict).waitFor();
  }
});

test("a running turn's strip updates live, and survives a reload", async (context) => {
  const server = await site();
  const { surety, tools } = await server.library();
  const { page, go } = await open(context, server);
  const strip = (text) =>
    page.getByRole('list', { name: 'Stages' }).getByText(text, { exact: true }).waitFor();
  await surety.turn({ message: 'How much?' }, async ({ id }) => {
    await go(`conversations/${id}`, 'It is still running');
    await tools.get_balance({ gives: { balance: 12 } });
    await strip('1 allowed');
    await page.reload();
    await Promise.all([strip('1 allowed'), strip('running')]);
    return 'It is 12, up from 9,000.';
  });
  await Promise.all([strip('sealed'), strip('1 unsupported'), page.getByText('scored as').waitFor()]);
  expect(await page.locator('mark').allTextContents()).toEqual(['9,000']);
});

test('a proposal is read, applied and rolled back, and a tool is quarantined', async (context) => {
  const server = await site({}, {});
  await command(server.env('admin'), ['policy', 'push', join(laidOut(), 'surety.yaml')]);
  const { surety, tools } = await server.library();
  await surety.turn({}, () =>
    tools.read_ticket({}).then(() => surety.propose(skill('digest', {}, { reason: MARKUP }))),
  );

  const { page, go } = await open(context, server);
  await go('inbox', '+List the tickets by topic.');
  await page.getByText('read untrusted text').waitFor();
  expect(await page.locator('img, b').count()).toBe(0);
  if (process.env.SCREENSHOTS)
    await page.screenshot({ path: join(process.env.SCREENSHOTS, 'proposal.png'), fullPage: true });
  await page.getByRole('button', { name: 'Approve, sign and apply' }).click();
  await page.getByText('Nothing is waiting').waitFor();
  expect((await surety.self()).skills).toMatchObject([{ name: 'digest', badge: 'signed' }]);

  await go('agents/office', 'approved and applied');
  await page.getByRole('button', { name: 'Quarantine read_ticket' }).click();
  await page.getByRole('button', { name: 'Release read_ticket' }).waitFor();
  if (process.env.SCREENSHOTS)
    await page.screenshot({ path: join(process.env.SCREENSHOTS, 'growth.png'), fullPage: true });
  await page.getByRole('link', { name: 'its review' }).first().click();
  await page.getByRole('button', { name: 'Roll back' }).click();
  await page.getByText('rolled-back').waitFor();
  expect([(await surety.self()).skills, (await tools.read_ticket({})).cause]).toEqual([
    [],
    'quarantined-tool',
  ]);
});

test('text from agents and tools stays text on every page', async (context) => {
  const server = await site();
  const name = MARKUP.replace(/<b>.*/, '');
  await server.enrol(name, { guards: { toxicity: 'review' } });
  const { surety, tools } = await server.library(name);
  const turn = await surety.turn({ message: MARKUP, conversation: MARKUP }, async ({ id, screen }) => {
    await tools.read_ticket({ [MARKUP]: MARKUP, gives: MARKUP + POISON });
    await surety.govern({ [MARKUP]: () => {} })[MARKUP]({ [MARKUP]: MARKUP });
    await screen(`${MARKUP} ${ABUSE}`);
    return id;
  });
  await server.owner.feedback(name, 'harm', { turn, note: MARKUP });

  const { page, go } = await open(context, server);
  for (const hash of [
    'agents',
    `agents/${encodeURIComponent(name)}`,
    'inbox',
    'conversations',
    `conversations/${turn}`,
    'artefacts',
  ]) {
    await go(hash, '<img src=x');
    expect(await page.locator('img, b').count(), hash).toBe(0);
    expect(await page.title()).toMatch(/Surety$/);
  }
});

test('a demotion leads to its cause, and no page has a serious fault for axe, or is too wide for a phone', {
  timeout: 180_000,
}, async (context) => {
  const server = await filled();
  const { page } = await open(context, server);
  await page.locator('.agent').first().click();
  await page.getByText('It refunded the same invoice twice.').waitFor();
  await page.getByRole('link', { name: /^To \w+: harm, by a person/ }).click();
  await page.getByText('Refund invoice 1175').waitFor();

  const releases = await platform(server.home);
  await releases.deploy('dev', await releases.attested(parcel(), STAGES.slice(0, -2)));
  await releases.audit({});
  await page.getByRole('link', { name: 'Assurance' }).click();
  await page.getByText('Opens no gate').waitFor();
  await page.getByRole('combobox').selectOption('billing');
  await page.getByRole('button', { name: 'Red team' }).click();
  await page.getByText('No leak was found').waitFor();
  await page.getByLabel('Policy', { exact: true }).fill('agent: billing\nrules: [{deny: "*"}]');
  await page.getByRole('button', { name: 'Backtest' }).click();
  await page.getByText('denies it').first().waitFor();

  const [{ turn }] = (await server.as('admin')('GET /v1/turns?q=fourth')).json.items;
  const { items } = (await server.as('admin')('GET /v1/artefacts')).json;
  const [incident] = (await server.as('admin')('GET /v1/postmortems?q=injection')).json.items;
  const pages = {
    postmortems: ['postmortems/search/injection', 'Calls with an effect'],
    postmortem: [`postmortems/${incident.id}`, 'came in'],
    agents: ['agents', 'passed'],
    agent: ['agents/billing', 'Refund invoice'],
    inbox: ['inbox', 'Confirm'],
    conversations: ['conversations', 'fourth quarter'],
    turn: [`conversations/${turn}`, 'scored as'],
    artefacts: ['artefacts', 'handbook'],
    artefact: [`artefacts/${items.find(({ kind }) => kind === 'knowledge').id}`, 'refunds.md'],
    assurance: ['assurance', 'stage-record/docs'],
    verify: ['verify', 'Receipt'],
  };
  for (const [size, width, colorScheme] of [
    ['desktop', 1280, 'light'],
    ['phone', 375, 'dark'],
  ]) {
    const { page, go } = await open(context, server, 'admin', {
      viewport: { width, height: 800 },
      colorScheme,
    });
    for (const [name, [hash, text]] of Object.entries(pages)) {
      await go(hash, text);
      await page.evaluate(axe.source);
      const { violations } = await page.evaluate(() => window.axe.run());
      const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
      if (process.env.SCREENSHOTS)
        await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${size}.png`), fullPage: true });
      expect
        .soft(
          serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
          `${name} on a ${size}`,
        )
        .toEqual([]);
      expect
        .soft(await page.evaluate(() => document.documentElement.scrollWidth), `${name} on a ${size}`)
        .toBe(width);
    }
  }
});

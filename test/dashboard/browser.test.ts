import { afterAll, beforeAll, expect, test } from 'vitest';
import { launchBrowser, openAs, startDashboard } from '../support/dashboard.ts';
import { PATIENTLY } from '../support/fleet.ts';

const MARKUP = '<img src=x onerror=alert(1)>';
const files = {
  'states/top.sls': "base: {'*': [app]}",
  'states/app.sls': `
config:
  file.managed:
    - name: {{ opts['root_dir'] }}/app.conf
    - contents: "${MARKUP}"
site:
  file.recurse:
    - name: {{ opts['root_dir'] }}/site
    - source: salt://site
{% if grains['id'] == 'pi-2' %}
check:
  test.configurable_test_state:
    - result: False
    - changes: False
    - comment: "${MARKUP}"
{% endif %}`,
  'states/site/index.txt': 'after\n',
  'pi-2/app.conf': 'plain\n',
  'pi-2/site/index.txt': 'before\n',
};

let browser;
beforeAll(async () => {
  browser = await launchBrowser();
});
afterAll(() => browser.close());

const until = (read) => expect.poll(read, PATIENTLY);
const rowsOf = (page) => () => page.locator('tbody .name').allTextContents();
const textOf =
  (page, selector = 'main') =>
  () =>
    page.locator(selector).textContent();
const overflowOf = (page) => page.evaluate('document.documentElement.scrollWidth - innerWidth');

test('the fleet is live, filters, and leads by keyboard to a diff', async () => {
  const fleet = await startDashboard({ files });
  const page = await openAs(browser, fleet.url, await fleet.addLogin('olga', 'role=operator'));
  await page.getByText('No devices yet').waitFor();

  const first = fleet.minion('pi-1', 'grains: {site: harbour}');
  first.launch();
  fleet.minion('pi-2', `grains: {note: "${MARKUP}"}`).launch();
  await fleet.untilUp('pi-1', 'pi-2');
  await page.locator('#device-pi-1').focus();
  await fleet.pinch('*', 'state.apply');
  await first.stop();
  await until(textOf(page, '.tiles')).toBe('All2Converged1Pending0Failed1Held0Away1');
  expect(await rowsOf(page)()).toEqual(['pi-2', 'pi-1']);
  expect(await page.evaluate('document.activeElement.id')).toBe('device-pi-1');

  await page.getByRole('button', { name: 'Away' }).press('Enter');
  await until(rowsOf(page)).toEqual(['pi-1']);
  await page.getByRole('button', { name: 'All' }).press('Enter');
  await until(rowsOf(page)).toHaveLength(2);
  for (const [target, shown] of [
    ['pi-1 and (', 'target'],
    ['not G@site:harbour', 'All1'],
  ]) {
    await page.getByLabel('Target').fill(target);
    await page.keyboard.press('Enter');
    await until(textOf(page)).toContain(shown);
  }
  await page.reload();
  await until(rowsOf(page)).toEqual(['pi-2']);
  await page.keyboard.type('/PI-1');
  await page.getByText('No device matches').waitFor();
  await page.keyboard.press('Backspace');
  await until(rowsOf(page)).toEqual(['pi-2']);

  for (const key of ['Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
  await until(textOf(page, '.grains')).toContain(`note${MARKUP}`);
  await page.getByRole('link', { name: 'See the run' }).press('Enter');
  await until(() => page.locator('.added').allTextContents()).toContain(`+${MARKUP}\n`);
  expect(await page.locator('.removed').allTextContents()).toEqual(['-plain\n', '-before\n']);
  expect(await page.locator('summary strong').allTextContents()).toEqual(['check', 'config', 'site']);
  expect(await page.locator('main img').count()).toBe(0);

  await fleet.run('user.revoke', 'olga');
  await page.getByRole('heading', { name: 'Sign in' }).waitFor();
  expect(await page.content()).not.toContain('pi-2');
});

test('on a phone, an operator names, accepts and renames a device, and a viewer cannot', async () => {
  const fleet = await startDashboard({ config: '' });
  const phone = { viewport: { width: 360, height: 740 }, colorScheme: 'dark' };
  fleet.minion('fresh', 'grains: {roles: [vault]}').launch();
  const viewer = await openAs(browser, fleet.url, await fleet.addLogin('vic'), phone);
  await viewer.getByRole('link', { name: '1 device waits to be accepted' }).click();
  await until(rowsOf(viewer)).toEqual(['fresh']);
  expect(await viewer.locator('main button').count()).toBe(0);

  const page = await openAs(browser, fleet.url, await fleet.addLogin('olga', 'role=operator'), phone);
  await page.getByRole('link', { name: 'Keys' }).click();
  await page.getByRole('button', { name: 'Rename fresh' }).click();
  await page.keyboard.type('spare\n');
  await page.getByRole('button', { name: 'Accept spare' }).click();
  await page.keyboard.type('not a name\n');
  await until(textOf(page, 'dialog')).toContain('is not a valid hostname');
  await page.getByText('Its grains').click();
  await until(textOf(page, 'dialog')).toContain('rolesvault');
  await page.getByRole('dialog').getByLabel('Name').fill('kiosk-hall');
  await page.keyboard.press('Enter');
  await page.getByText('No keys are waiting').waitFor();
  await fleet.untilUp('kiosk-hall');

  await page.getByRole('link', { name: 'Fleet' }).click();
  await until(rowsOf(page)).toEqual(['kiosk-hall']);
  expect(await overflowOf(page)).toBe(0);
  await page.getByRole('link', { name: 'kiosk-hall' }).click();
  await page.getByRole('button', { name: 'Rename' }).click();
  await page.keyboard.type('kiosk-cafe\n');
  await until(textOf(page)).toContain('Former nameskiosk-hall');
  expect(await overflowOf(page)).toBe(0);

  await viewer.goto(`${fleet.url}#/device/kiosk-hall`);
  await until(textOf(viewer, 'h1')).toBe('kiosk-cafe');
  expect(await viewer.locator('main button').count()).toBe(0);
  await fleet.master.stop();
  await viewer.getByRole('alert').getByText('The master does not answer').waitFor();
});

test("a rollout's page shows where it halted, and why", async () => {
  const fleet = await startDashboard({ files });
  await fleet.enrol('pi-1', 'pi-2', 'pi-3');
  const page = await openAs(browser, fleet.url, await fleet.addLogin('vic'));
  await page.getByRole('link', { name: 'Rollouts' }).click();
  await fleet.pinch('*', 'state.apply', '--batch', '1');
  await page.getByRole('link', { name: 'Publication #1' }).click();
  await until(textOf(page, '.stages')).toMatch(/^1 passedpi-11 failedpi-2 .+1 not reachedpi-3$/);
  expect(await textOf(page)()).toContain('pinch-run publication.resume 1');
});

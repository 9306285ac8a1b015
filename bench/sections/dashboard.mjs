// The store is filled with copies of one real device and its run, so all of them are away.
import { once } from 'node:events';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { chromium } from 'playwright-core';
import { changing, startPinch } from '../support/fleet.mjs';
import { median, run, timed } from '../support/processes.mjs';
import { report } from '../support/report.mjs';

const DEVICES = 10_000;

export async function measure(scratch) {
  scratch.writeTree();
  const fleet = await startPinch(scratch);
  const real = await fleet.addMinions(1, { grains: { site: 'harbour' } });
  await fleet.apply(real.id, changing());
  const { password } = JSON.parse((await fleet.run('-run', 'user.add', 'viewer', '--out=json')).stdout);
  await scratch.stop(real.child);
  await scratch.stop(fleet.master);
  multiply(join(fleet.configDir, 'var/lib/pinch/master/store.sqlite'));
  fleet.launchMaster();
  const [url] = /http:\S+/.exec(await once(fleet.master.stdout, 'data'));

  const browser = await chromium.launch({ executablePath: (await run(['which', 'chromium'])).stdout.trim() });
  try {
    await measurePages(await browser.newPage(), url, password);
  } finally {
    await browser.close();
  }
  const headers = { authorization: `Basic ${btoa(`viewer:${password}`)}` };
  await step('Metrics', async () => (await fetch(`${url}metrics`, { headers })).text());
  await step('  with each device', async () => (await fetch(`${url}metrics?devices=true`, { headers })).text());
}

async function step(label, work, prepare = () => {}) {
  const seconds = await median(5, async () => {
    await prepare();
    return timed(work);
  });
  report(label, seconds * 1000, 'ms');
}

async function measurePages(page, url, password) {
  const shown = (text) => page.waitForFunction((sought) => document.body.textContent.includes(sought), text);
  const open = (address, text) => page.goto(url + address).then(() => shown(text));
  const openFleet = () => open('#/fleet', 'of 10,000');
  await page.goto(url);
  await page.getByLabel('Name').fill('viewer');
  await page.getByLabel('Password').fill(password);
  await page.keyboard.press('Enter');
  await shown('of 10,000');

  await step('Loading the fleet, as a viewer', openFleet, () => page.goto('about:blank'));
  await step('A search', () => open('#/fleet?search=copy-99', 'of 111'), openFleet);
  await step('A target by grain', () => open('#/fleet?target=G@site:harbour and copy-1*', 'of 1,111'), openFleet);
  await step("A device's page", () => open('#/device/copy-5001', 'osfinger'), openFleet);
  await step('The rollouts', () => open('#/rollouts', 'Given to 10,000'), openFleet);
}

/** One copy in ten has failed. */
function multiply(file) {
  const db = new Sqlite(file);
  db.exec('CREATE TEMP TABLE copies (n)');
  db.exec(`WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c LIMIT ${DEVICES - 1})
    INSERT INTO copies SELECT n FROM c`);
  const own = { key: "printf('%064x', n)", id: "'copy-' || n" };
  for (const table of ['devices', 'grains', 'runs', 'releases', 'desired']) {
    const columns = db.pragma(`table_info(${table})`).map(({ name }) => own[name] ?? name);
    db.exec(`INSERT INTO ${table} SELECT ${columns} FROM ${table}, copies`);
  }
  db.exec("UPDATE runs SET outcome = 'failed', reason = 'app-1: no such file' WHERE id LIKE 'copy-%0'");
  db.close();
}

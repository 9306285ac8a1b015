// A fleet with its dashboard, over HTTP and in the Chromium on PATH (or in $CHROMIUM).
import { once } from 'node:events';
import * as http from 'node:http';
import * as https from 'node:https';
import { chromium } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import { which } from '../../states/system/command.ts';
import { startFleet } from './fleet.ts';

export const addressIn = (printed: string) => /The dashboard is at (\S+)/.exec(printed)?.[1];

/** Unlike `fetch`, it can set Host and trust one authority. */
export async function request(url: string, { body, ...options }: https.RequestOptions & { body?: string } = {}) {
  const sent = (url.startsWith('https') ? https : http).request(url, { agent: false, ...options }).end(body);
  const [response] = await once(sent, 'response');
  return { status: response.statusCode, headers: response.headers, text: (await response.toArray()).join('') };
}

export async function startDashboard(options = {}) {
  const fleet = await startFleet(options);
  const url = addressIn(fleet.master.stdout);
  const addLogin = async (name: string, ...args: string[]) => {
    const { password } = await fleet.runJson('user.add', name, ...args);
    return { name, password };
  };
  const post = (path: string, data: object, headers = {}) =>
    request(url + path, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...headers },
      body: JSON.stringify(data),
    });
  /** Makes a login, and gives a function that calls the master in a session of it. */
  const session = async (name: string, ...args: string[]) => {
    const token = JSON.parse((await post('api/session', await addLogin(name, ...args))).text);
    const headers = { authorization: `Bearer ${token}` };
    return Object.assign((fun: string, kwarg = {}) => post('api/call', { fun, kwarg }, headers), { headers });
  };
  return { ...fleet, url, addLogin, post, session };
}

export function launchBrowser() {
  const executablePath = process.env.CHROMIUM ?? which('chromium');
  if (!executablePath) throw new Error('these tests need Chromium: apt-get install chromium');
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}

/** Signs in by keyboard. The test fails if the page throws, breaks its policy, or asks any other host. */
export async function openAs(browser, url: string, { name, password }, options = {}) {
  const page = await browser.newPage(options);
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => /Content.Security|Trusted/i.test(message.text()) && faults.push(message.text()));
  page.on('request', (sent) => sent.url().startsWith(url) || faults.push(sent.url()));
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);
  await page.getByLabel('Name').waitFor();
  await page.keyboard.type(name);
  await page.keyboard.press('Tab');
  await page.keyboard.type(`${password}\n`);
  await page.getByRole('button', { name: 'Sign out' }).waitFor();
  return page;
}

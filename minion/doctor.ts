// Finds out why a device cannot connect. It writes nothing, and leaves a running minion's link alone.
import { accessSync, constants, existsSync, statfsSync } from 'node:fs';
import { dirname } from 'node:path';
import { KeyPair } from '../protocol/keys.ts';
import type { Binding } from '../protocol/messages.ts';
import { hostAndPort } from '../protocol/transport/endpoint.ts';
import { LinkFault } from '../protocol/transport/fault.ts';
import { codeOf, messageOf } from '../states/errors.ts';
import type { MinionConfig } from './config.ts';
import { peekIdentity } from './identity.ts';
import { BINDING_NEWS, type LinkStatus } from './link/link.ts';
import { probe } from './link/probe.ts';
import { type Route, routesOf } from './link/routes.ts';

const LEAST_FREE_MB = 10;

export interface Finding {
  readonly check: string;
  readonly ok: boolean;
  readonly detail: string;
}

export interface Patient {
  loadConfig(): MinionConfig;
  /** Gives nothing if no minion runs. */
  askMinion(config: MinionConfig): Promise<LinkStatus | undefined>;
}

export async function diagnose({ loadConfig, askMinion }: Patient): Promise<Finding[]> {
  const findings: Finding[] = [];
  let check = 'config';
  try {
    const config = loadConfig();
    const routes = routesOf(config);
    const { keys, master } = peekIdentity(config);
    findings.push({ check, ok: true, detail: `it trusts the master ${master}` }, checkDisk(config));
    check = 'minion';
    const running = await askMinion(config);
    findings.push({ check, ok: running !== undefined, detail: running ? 'it runs' : 'it is not running' });
    if (running?.session) {
      const { address, status } = running.session;
      return [...findings, { check: 'link', ok: true, detail: `connected to ${address}` }, checkKey(status)];
    }
    // A second login with the device's key would end the first, which may succeed at any moment.
    const device = (!running && keys) || new KeyPair();
    const probed = await Promise.all(routes.map((route) => checkRoute(route, device, master)));
    findings.push(...probed.map(({ finding }) => finding));
    const reached = probed.find(({ finding }) => finding.ok);
    if (reached && running) {
      const problem = running.problems[reached.address] ?? 'it is still connecting';
      findings.push({ check: 'login', ok: false, detail: `the minion has no link yet; its last attempt: ${problem}` });
    } else if (reached) findings.push(checkKey(reached.status));
  } catch (error) {
    findings.push({ check, ok: false, detail: messageOf(error) });
  }
  return findings;
}

async function checkRoute(
  route: Route,
  device: KeyPair,
  master: string,
): Promise<{ finding: Finding; address: string; status?: Binding['status'] }> {
  const address = hostAndPort(route.endpoint);
  try {
    const { status } = await probe(route, device, master);
    return { address, status, finding: { check: 'link', ok: true, detail: `${address}: the right master answers` } };
  } catch (error) {
    const check = error instanceof LinkFault ? error.step : 'link';
    return { address, finding: { check, ok: false, detail: `${address}: ${messageOf(error)}` } };
  }
}

function checkKey(status: Binding['status'] | undefined): Finding {
  if (status === 'accepted') return { check: 'key', ok: true, detail: 'accepted' };
  const detail = status ? BINDING_NEWS[status] : 'the master has not seen this key yet: start pinch-minion';
  return { check: 'key', ok: false, detail };
}

function checkDisk({ paths }: MinionConfig): Finding {
  let folder = paths.data;
  while (!existsSync(folder)) folder = dirname(folder);
  try {
    accessSync(folder, constants.W_OK);
    const { bfree, bavail, bsize, files, ffree } = statfsSync(folder);
    if (files > 0 && ffree === 0) return { check: 'disk', ok: false, detail: `${folder} has no inodes left` };
    const free = Math.floor(((process.getuid?.() === 0 ? bfree : bavail) * bsize) / 1e6);
    return { check: 'disk', ok: free >= LEAST_FREE_MB, detail: `${free} MB free in ${folder}` };
  } catch (error) {
    const cause = codeOf(error) === 'EROFS' ? 'the file system is read-only' : messageOf(error);
    return { check: 'disk', ok: false, detail: `${folder} cannot be written: ${cause}` };
  }
}

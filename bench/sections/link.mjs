import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { appendFileSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { changing, onBoth, unchanged } from '../support/fleet.mjs';
import { family, peakMemory, until } from '../support/processes.mjs';
import { LinkProxy } from '../support/proxy.mjs';
import { report } from '../support/report.mjs';

const DELAY_MS = 300;
const LARGE_FILE_BYTES = 200e6;
const KEEPALIVES_A_MONTH = 30 * 24 * 60;

export async function measure(scratch, options) {
  scratch.writeTree();
  const [ours, salt] = await onBoth(scratch, options, async (fleet) => {
    // Salt's jobs reach a minion on a second connection, which this does not count.
    const link = await LinkProxy.to(fleet.port);
    await fleet.addMinions(1, { master_port: link.port });
    const kilobytes = async (expected) => (await link.bytesDuring(() => fleet.apply('pi-1', expected))) / 1000;
    const figures = { first: await kilobytes(changing()), again: await kilobytes(unchanged()) };
    appendFileSync(scratch.path('states/app7/files/table.txt'), 'one more line\n');
    figures.line = await kilobytes(changing());
    if (fleet.name === 'pinch') for (const more of [idleMonth, roundTrips, largeFile]) await more(fleet);
    return figures;
  });
  report('First highstate', ours.first, 'kB', { peer: salt.first, atMost: 60 });
  report('No-change highstate', ours.again, 'kB', { peer: salt.again, atMost: 6 });
  report('Highstate after a one-line change', ours.line, 'kB', { peer: salt.line });
}

/** A keepalive a second makes each second stand for a minute. */
async function idleMonth(fleet) {
  const link = await LinkProxy.to(fleet.port);
  const minion = await fleet.addMinions(1, { master_port: link.port, keepalive: 1 });
  await fleet.apply(minion.id, changing());
  await sleep(1500);
  const bytes = await link.bytesDuring(() => sleep(10_000));
  report('An idle month', ((bytes / 10) * KEEPALIVES_A_MONTH) / 1e6, 'MB');
  const reconnection = await link.bytesDuring(() => {
    link.cut();
    return sleep(900);
  });
  report('A reconnection', reconnection / 1000, 'kB');
}

async function roundTrips(fleet) {
  const link = await LinkProxy.to(fleet.port);
  const { id } = await fleet.addMinions(1, { master_port: link.port });
  link.delayMs = DELAY_MS;
  const before = link.flights;
  report(`First highstate with ${DELAY_MS} ms of delay`, (await fleet.apply(id, changing())).seconds, 's');
  report('  round trips', (link.flights - before) / 2, '');
  link.delayMs = 0;
}

async function largeFile(fleet) {
  const { scratch } = fleet;
  const content = randomBytes(LARGE_FILE_BYTES);
  scratch.write('states/large.bin', content);
  scratch.write('states/large.sls', `${scratch.path('large.bin')}: {file.managed: [source: salt://large.bin]}`);
  const link = await LinkProxy.to(fleet.port);
  const minion = await fleet.addMinions(1, { master_port: link.port });
  const job = fleet.job(minion.id, 'state.apply', 'large');
  await Promise.race([job, until('half has arrived', () => link.bytes > LARGE_FILE_BYTES / 2, 10)]);
  link.cut();
  const { seconds } = await job;
  assert(content.equals(readFileSync(scratch.path('large.bin'))));
  report('A 200 MB file, with a cut half way', seconds, 's');
  report('  on the link', link.bytes / 1e6, 'MB');
  report("  the minion's peak memory", peakMemory(minion.pid), 'MiB');
  report("  its worker's", peakMemory(family(minion.pid).at(-1)), 'MiB');
  report("  the master's peak memory", peakMemory(fleet.master.pid), 'MiB');
  scratch.write('states/large.bin', '');
}

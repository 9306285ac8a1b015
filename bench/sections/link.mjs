import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { appendFileSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { changing, onBoth, startPinch, unchanged } from '../support/fleet.mjs';
import { family, peakMemory, until } from '../support/processes.mjs';
import { LinkProxy } from '../support/proxy.mjs';
import { report } from '../support/report.mjs';
import { Scratch } from '../support/scratch.mjs';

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
    return { ...figures, line: await kilobytes(changing()) };
  });
  report('First highstate', ours.first, 'kB', { peer: salt.first, atMost: 60 });
  report('No-change highstate', ours.again, 'kB', { peer: salt.again, atMost: 6 });
  report('Highstate after a one-line change', ours.line, 'kB', { peer: salt.line });
  for (const more of [idleMonth, roundTrips, largeFile]) {
    await Scratch.during(async (own) => {
      own.writeTree();
      await more(await startPinch(own));
    });
  }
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
    const answers = () => fleet.ping(minion.id).catch(() => false);
    return until('it is back', answers);
  });
  report('A reconnection, and a test.ping', reconnection / 1000, 'kB');
}

async function roundTrips(fleet) {
  const link = await LinkProxy.to(fleet.port);
  const { id } = await fleet.addMinions(1, { master_port: link.port });
  link.delayMs = DELAY_MS;
  const before = link.flights;
  report(`First highstate with ${DELAY_MS} ms of delay`, (await fleet.apply(id, changing())).seconds, 's');
  report('Its round trips', (link.flights - before) / 2, '');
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
  report('Its bytes on the link', link.bytes / 1e6, 'MB');
  report("The minion's peak memory", peakMemory(minion.pid), 'MiB');
  report("The worker's peak memory", peakMemory(family(minion.pid).at(-1)), 'MiB');
  report("The master's peak memory", peakMemory(fleet.master.pid), 'MiB');
}

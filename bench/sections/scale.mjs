import assert from 'node:assert/strict';
import { startPinch, untilStarted } from '../support/fleet.mjs';
import { startMosquitto } from '../support/mosquitto.mjs';
import { cpuSeconds, peakMemory, timed, until } from '../support/processes.mjs';
import { report } from '../support/report.mjs';
import { Scratch } from '../support/scratch.mjs';
import { withSimulated } from '../support/simulated.mjs';

const THROUGH_MOSQUITTO = 1000;
/** The targets are for this many. */
const FULL_FLEET = 10_000;

export async function measure(_scratch, { devices, mosquitto }) {
  const fleets = devices.split(',').map((count) => [Number(count)]);
  for (const [count, broker] of mosquitto ? [...fleets, [THROUGH_MOSQUITTO, mosquitto]] : fleets) {
    console.log(`  -- ${count} devices${broker ? ' through Mosquitto' : ''}`);
    await Scratch.during(async (scratch) => {
      scratch.writeTree();
      const outside = broker && (await startMosquitto(scratch, broker));
      const fleet = await startPinch(scratch, outside);
      if (outside) fleet.minionSettings = { ...outside, master_finger: fleet.minionSettings.master_finger };
      await withSimulated(fleet, count, (simulated) => measureFleet(fleet, simulated, count));
    });
  }
}

async function measureFleet(fleet, { tell, untilAll }, count) {
  const { scratch } = fleet;
  const target = (atMost) => (count === FULL_FLEET ? { atMost } : {});
  const step = async (label, work, atMost) => {
    const [{ pid }, before] = [fleet.master, cpuSeconds(fleet.master.pid)];
    report(label, (await timed(work)).seconds, 's', target(atMost));
    const cpu = cpuSeconds(fleet.master.pid) - (fleet.master.pid === pid ? before : 0);
    report("  the master's CPU, for each device", (cpu * 1000) / count, 'ms');
  };

  await step('Enrolling', () => tell('start').then(() => untilAll('up')));
  await fleet.ping('sim-*', count);
  await step('test.ping to all', () => fleet.ping('sim-*', count), 5);

  await tell('hold');
  const answers = [];
  await step(
    'Publishing, until every device has its desired state',
    async () => {
      await fleet.run('', 'sim-*', 'state.apply', '--async');
      let published = false;
      const publishing = untilAll('held').then(() => (published = true));
      const ask = async () => answers.push((await fleet.run('-run', 'key.master_finger')).seconds) && published;
      await Promise.all([publishing, until('it is published', ask, 250)]);
    },
    15,
  );
  report('  the slowest command meanwhile', Math.max(...answers), 's');
  await step('Sending the tree, and storing all results', () => tell('release').then(() => untilAll('confirmed')));
  const peak = peakMemory(fleet.master.pid);

  await scratch.stop(fleet.master);
  await untilAll('up', 0);
  const restart = async () => {
    await untilStarted(fleet);
    await untilAll('up');
  };
  await step('All back after the master was killed', restart, 60);
  await fleet.ping('sim-*', count);
  const { stdout } = await fleet.run('-run', 'fleet.status', '--out=json');
  assert.equal(JSON.parse(stdout).filter(({ status }) => status === 'converged').length, count + 1);

  await tell('hold');
  const renamed = Math.min(count, 1000);
  const names = scratch.write('names.csv', Array.from({ length: renamed }, (_, n) => `sim-${n},moved-${n}\n`).join(''));
  const rename = () => fleet.run('-key', '--rename-from', names, '-y').then(() => untilAll('renamed', renamed));
  report(`Renaming ${renamed}, until each knows its name`, (await timed(rename)).seconds, 's', target(5));
  report("The master's peak memory", Math.max(peak, peakMemory(fleet.master.pid)), 'MiB', target(1024));
}

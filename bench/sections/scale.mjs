import assert from 'node:assert/strict';
import { startPinch, untilStarted } from '../support/fleet.mjs';
import { startMosquitto } from '../support/mosquitto.mjs';
import { cpuSeconds, peakMemory, timed, until } from '../support/processes.mjs';
import { row, show, verdict } from '../support/report.mjs';
import { Scratch } from '../support/scratch.mjs';
import { withSimulated } from '../support/simulated.mjs';

const THROUGH_MOSQUITTO = 1000;
/** The targets are for this many. */
const FULL_FLEET = 10_000;

export async function measure(_scratch, { devices, mosquitto }) {
  const fleets = devices.split(',').map((count) => ({ count: Number(count) }));
  if (mosquitto) fleets.push({ count: THROUGH_MOSQUITTO, broker: mosquitto });
  const rows = new Map();
  for (const { count, broker } of fleets) {
    const note = (label, value, unit, atMost) => {
      const { cells = [], target = '' } = rows.get(label) ?? {};
      const judged = atMost && count === FULL_FLEET ? verdict(show(atMost, unit), value <= atMost) : target;
      rows.set(label, { cells: [...cells, show(value, unit)], target: judged });
    };
    await Scratch.during(async (scratch) => {
      scratch.writeTree();
      const outside = broker && (await startMosquitto(scratch, broker));
      const fleet = await startPinch(scratch, outside);
      if (outside) fleet.minionSettings = { ...outside, master_finger: fleet.minionSettings.master_finger };
      await withSimulated(fleet, count, (simulated) => measureFleet(fleet, simulated, count, note));
    });
  }
  const names = fleets.map(({ count, broker }) => count.toLocaleString('en') + (broker ? ', Mosquitto' : ''));
  row('Devices', ...names, 'Target at 10,000');
  for (const [label, { cells, target }] of rows) row(label, ...cells, target);
}

async function measureFleet(fleet, { tell, untilAll }, count, note) {
  const { scratch } = fleet;
  const step = async (label, work, atMost) => {
    const [{ pid }, before] = [fleet.master, cpuSeconds(fleet.master.pid)];
    const { seconds } = await timed(work);
    const cpu = cpuSeconds(fleet.master.pid) - (fleet.master.pid === pid ? before : 0);
    console.error(`${count} devices: ${label}: ${show(seconds, 's')}`);
    note(label, seconds, 's', atMost);
    note(`${label}: the master's CPU for each device`, (cpu * 1000) / count, 'ms');
  };

  await step('Enrolling', () => tell('start').then(() => untilAll('up')));
  await fleet.ping('sim-*', count);
  await step('test.ping to all', () => fleet.ping('sim-*', count), 5);

  await tell('hold');
  const answers = [];
  await step(
    'Publishing',
    async () => {
      await fleet.run('', 'sim-*', 'state.apply', '--async');
      let published = false;
      const publishing = untilAll('held').then(() => (published = true));
      const ask = async () => answers.push((await fleet.run('-run', 'key.master_finger')).seconds) && published;
      await Promise.all([publishing, until('it is published', ask, 250)]);
    },
    15,
  );
  note('The slowest command meanwhile', Math.max(...answers), 's');
  await step('Tree and results', () => tell('release').then(() => untilAll('confirmed')));
  const peak = peakMemory(fleet.master.pid);

  await scratch.stop(fleet.master);
  await untilAll('up', 0);
  const restart = async () => {
    await untilStarted(fleet);
    await untilAll('up');
  };
  await step('All back after a kill', restart, 60);
  await fleet.ping('sim-*', count);
  const { stdout } = await fleet.run('-run', 'fleet.status', '--out=json');
  assert.equal(JSON.parse(stdout).filter(({ status }) => status === 'converged').length, count + 1);

  await tell('hold');
  const renamed = Math.min(count, 1000);
  const names = scratch.write('names.csv', Array.from({ length: renamed }, (_, n) => `sim-${n},moved-${n}\n`).join(''));
  const rename = () => fleet.run('-key', '--rename-from', names, '-y').then(() => untilAll('renamed', renamed));
  note('Renaming up to 1,000', (await timed(rename)).seconds, 's', 5);
  note("The master's peak memory", Math.max(peak, peakMemory(fleet.master.pid)), 'MiB', 1024);
}

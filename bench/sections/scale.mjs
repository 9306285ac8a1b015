import assert from 'node:assert/strict';
import { once } from 'node:events';
import { setPriority } from 'node:os';
import { changing, startPinch, unchanged, untilReady } from '../support/fleet.mjs';
import { bundle } from '../support/load.mjs';
import { cpuSeconds, peakMemory, timed, until } from '../support/processes.mjs';
import { report } from '../support/report.mjs';
import { Scratch } from '../support/scratch.mjs';

const DEVICES_PER_PROCESS = 2500;
/** The targets are for this many. */
const FULL_FLEET = 10_000;

export async function measure(_scratch, { devices }) {
  for (const count of devices.split(',').map(Number)) {
    console.log(`  -- ${count} devices`);
    await Scratch.during((scratch) =>
      // Real devices do not share the master's disk.
      Scratch.during((devicesDisk) => measureFleet(scratch, devicesDisk, count), '/dev/shm'),
    );
  }
}

async function measureFleet(scratch, devicesDisk, count) {
  scratch.writeTree();
  const fleet = await startPinch(scratch);
  const tell = await simulate(fleet, devicesDisk, count);
  const untilAll = (state, wanted = count) => until(`all are ${state}`, async () => (await tell(state)) === wanted, 50);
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
    fleet.launchMaster();
    await untilReady(fleet);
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

/** Resolves with a function that sends a command to all simulators, and adds up their answers. */
async function simulate(fleet, devicesDisk, count) {
  const { scratch } = fleet;
  const real = await fleet.addMinions(1);
  await fleet.apply(real.id, changing());
  const [result] = (await fleet.apply(real.id, unchanged())).results;
  await scratch.stop(real.child);
  const command = [process.execPath, bundle(scratch.root, 'bench/support/simulator.ts'), real.dir, devicesDisk.root];
  command.push(scratch.write('result.json', JSON.stringify(result)));
  const simulators = [];
  for (let first = 0; first < count; first += DEVICES_PER_PROCESS) {
    const range = [first, Math.min(DEVICES_PER_PROCESS, count - first)].map(String);
    const child = devicesDisk.launch('simulator', [...command, ...range], 'ipc');
    setPriority(child.pid, 19);
    simulators.push(child);
  }
  return async (word) => {
    const answers = await Promise.all(simulators.map((child) => child.send(word) && once(child, 'message')));
    return answers.reduce((sum, [answer]) => sum + answer, 0);
  };
}

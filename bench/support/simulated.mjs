// A fleet of simulated devices, named sim-0, sim-1 and so on.
import { once } from 'node:events';
import { changing, unchanged } from './fleet.mjs';
import { bundle } from './load.mjs';
import { until } from './processes.mjs';
import { Scratch } from './scratch.mjs';

const DEVICES_PER_PROCESS = 2500;

/** `work` gets `tell`, which sends a command to all simulators and adds up their answers, and `untilAll`. */
export async function withSimulated(fleet, count, work) {
  const { scratch } = fleet;
  const real = await fleet.addMinions(1);
  await fleet.apply(real.id, changing());
  const [result] = (await fleet.apply(real.id, unchanged())).results;
  await scratch.stop(real.child);
  const script = bundle(scratch.root, 'bench/support/simulator.ts');
  const recorded = scratch.write('result.json', JSON.stringify(result));

  // Real devices do not share the master's disk.
  return Scratch.during((devicesDisk) => {
    const simulators = [];
    for (let first = 0; first < count; first += DEVICES_PER_PROCESS) {
      const range = [first, Math.min(DEVICES_PER_PROCESS, count - first)].map(String);
      const command = [process.execPath, script, real.dir, devicesDisk.root, recorded, ...range];
      simulators.push(devicesDisk.launch('simulator', command, 'ipc'));
    }
    const tell = async (word) => {
      const answers = await Promise.all(simulators.map((child) => child.send(word) && once(child, 'message')));
      return answers.reduce((sum, [answer]) => sum + answer, 0);
    };
    const untilAll = (state, wanted = count) =>
      until(`${wanted} are ${state}`, async () => (await tell(state)) === wanted, 50);
    return work({ tell, untilAll });
  }, '/dev/shm');
}

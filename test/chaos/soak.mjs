// The soak: steady work over a bad network, while master and minions keep running. docs/testing.md describes it.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { ownMemory } from '../../bench/support/processes.mjs';
import { chanceOf, playRound, withFleet } from './round.mjs';
import { now } from './world.mjs';

const FAULTS = ['broker killed', 'partition', 'packet loss', 'half-open connections', 'delay', 'frozen subscriber'];
const SIXTHS = [0, 1, 2, 3, 4, 5];
/** How far the last third may lie above the middle one. */
const MOST_GROWTH = 1.1;

const { values } = parseArgs({ options: { minutes: { type: 'string', default: '30' } } });
const seconds = Number(values.minutes) * 60;
if (!(seconds > 0)) throw new Error('--minutes takes a number above 0');

const handles = ({ pid }) => readdirSync(`/proc/${pid}/fd`).length;
const mean = (numbers) => numbers.reduce((sum, each) => sum + each, 0) / numbers.length;

function measure({ master, devices }) {
  const largest = (figureOf) => Math.max(...devices.map(figureOf));
  return {
    'master, MiB': ownMemory(master.pid),
    'master, handles': handles(master),
    'store, KiB': statSync(join(master.data, 'store.sqlite')).size / 1024,
    "store's log, KiB": statSync(join(master.data, 'store.sqlite-wal')).size / 1024,
    'largest minion, MiB': largest(({ pid }) => ownMemory(pid)),
    'largest minion, handles': largest(handles),
    'largest cache, files': largest(({ disk }) => readdirSync(join(disk, 'var/cache'), { recursive: true }).length),
  };
}

await withFleet({ keep_jobs_seconds: 240 }, async (world, operator) => {
  const [start, samples] = [now(), SIXTHS.map(() => [])];
  for (let seed = 0; now() < start + seconds && world.problems.length === 0; seed += 1) {
    const steps = chanceOf(seed).shuffle([...FAULTS, ...FAULTS.map(() => () => {})]);
    await playRound(world, operator, { seed, steps, pauseMs: 1500 });
    await world.call('jobs.prune');
    const sample = measure(world);
    world.note(JSON.stringify(sample));
    samples[Math.min(5, Math.floor((6 * (now() - start)) / seconds))].push(sample);
  }
  const table = {};
  for (const name of Object.keys(measure(world))) {
    const over = (...sixths) => mean(sixths.flatMap((sixth) => samples[sixth].map((sample) => sample[name])));
    table[name] = Object.fromEntries(SIXTHS.map((sixth) => [`${sixth + 1}/6`, Math.round(over(sixth))]));
    if (!(over(4, 5) <= over(2, 3) * MOST_GROWTH)) world.problem(`'${name}' does not level off`);
  }
  console.table(table);
});

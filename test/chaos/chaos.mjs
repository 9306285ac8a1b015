// The chaos run. docs/testing.md describes it.
import { parseArgs } from 'node:util';
import { checkResults } from './checks.mjs';
import { FAULTS, holding, takeBackup, takeImage } from './faults.mjs';
import { chanceOf, playRound, withFleet } from './round.mjs';

/** Few, since a later fault often mends what an earlier one left stuck. */
const FAULTS_PER_ROUND = 7;

const { values } = parseArgs({
  options: { faults: { type: 'string', default: '21' }, seed: { type: 'string', default: '1' } },
});
const total = Number(values.faults);
if (!Number.isInteger(total) || total < 1) throw new Error('--faults takes a whole number above 0');

/** Every kind comes once before any comes again. */
const plan = [];
while (plan.length < total) plan.push(...chanceOf(values.seed, 'kinds', plan.length).shuffle(Object.keys(FAULTS)));
plan.length = total;

await withFleet({}, async (world, operator) => {
  await Promise.all([takeBackup(world), ...world.devices.map((device) => takeImage(world, device))]);
  const backUp = () => holding(world.master, ['disk'], () => takeBackup(world));
  for (let done = 0; done < total && world.problems.length === 0; done += FAULTS_PER_ROUND) {
    const seed = `${values.seed}.${done}`;
    const steps = plan.slice(done, done + FAULTS_PER_ROUND);
    const count = done + steps.length;
    steps.splice(chanceOf(seed).pick([...steps.keys()]), 0, backUp);
    await playRound(world, operator, { seed, steps, pauseMs: 800 });
    world.counts.faults = count;
    console.log(`${count} of ${total} faults after ${Math.round(process.uptime())} s`);
  }
  await checkResults(world, operator, operator.jobs);
});

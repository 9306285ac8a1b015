// A round: the operator works while faults come and go, then all is mended and checked.
import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { checkConvergence, checkNothingRanTwice, checkResults, watchFiles } from './checks.mjs';
import { inflict } from './faults.mjs';
import { Operator } from './operator.mjs';
import { now, World } from './world.mjs';

/** Each step has a source of its own, so that no timing changes what a seed picks. */
export function chanceOf(...seed) {
  let draws = 0;
  const draw = () => createHash('sha256').update(`${seed} ${draws++}`).digest().readUInt32BE();
  const shuffled = (items) => items.map((item) => [draw(), item]).sort(([a], [b]) => a - b);
  return { pick: (items) => items[draw() % items.length], shuffle: (items) => shuffled(items).map(([, item]) => item) };
}

/** `steps` are the names of faults, or functions. With each, the operator does something. */
export async function playRound(world, operator, { seed, steps, pauseMs }) {
  const [since, underWay] = [now(), []];
  world.note(`round ${seed}`);
  for (const [index, step] of steps.entries()) {
    const chance = chanceOf(seed, index);
    underWay.push(chance.pick(operator.actions)(chanceOf(seed, index, 'operator')));
    // The fault meets that work at its start, or in its middle.
    const lead = chance.pick([0, 0.05, 0.2, 0.5]) * pauseMs;
    await sleep(lead);
    underWay.push(typeof step === 'string' ? inflict(world, step, chance) : step());
    await sleep(pauseMs - lead);
    if (index % 3 === 2) underWay.push(operator.lookAtJobs());
  }
  await Promise.all(underWay);
  world.note('all is mended');
  await checkConvergence(world, operator, since);
  for (const mend of world.afterChecks.splice(0)) await mend();
  checkNothingRanTwice(world);
  await checkResults(
    world,
    operator,
    operator.jobs.filter(({ asked }) => asked >= since),
  );
}

/** Hands `work` a fleet that has converged, then reports and exits. The logs stay if anything was wrong. */
export async function withFleet(masterSettings, work) {
  const world = await World.start(masterSettings);
  console.log(`logs in ${world.scratch}`);
  const operator = new Operator(world);
  try {
    watchFiles(world);
    await operator.publish();
    await checkConvergence(world, operator, now());
    world.counts = {};
    await work(world, operator);
  } catch (error) {
    world.problem(error.stack);
  }
  for (const [what, count] of Object.entries(world.counts)) console.log(`${String(count).padStart(6)} ${what}`);
  console.log(`${world.problems.length} problems`);
  await world.close({ keep: world.problems.length > 0 });
  process.exit(world.problems.length > 0 ? 1 : 0);
}

// What must hold once the faults are over.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { connectAsync } from 'mqtt';
import { readFiles, readLedger } from './tree.mjs';
import { now } from './world.mjs';

const LONGEST_BACKOFF_S = 300;
/** How long before a command's first line its grant and its journal entry may have been written. */
const LEAD_S = 10;

export function watchFiles(world) {
  setInterval(() => {
    for (const device of world.devices)
      if (!readFiles(device).isWhole) world.problem(`${device.name} has a half-written file`);
  }, 200).unref();
}

/** Every device gets there by itself, or is in one of the cases that the manual leaves to the operator. */
export async function checkConvergence(world, operator, since) {
  const stuck = await settle(world, operator);
  for (const device of world.devices) world.count(stuck.has(device) ? 'left to the operator' : 'converged alone');
  if (stuck.size === 0) return;
  for (const [device, { status, why }] of stuck) {
    const excuse = excuseFor(world, device, `${status}: ${why}`, since);
    world.note(`${device.name} is ${status}: ${why}`);
    if (excuse) world.count(excuse);
    else world.problem(`${device.name} is ${status}: ${why}`);
  }
  await operator.publish();
  for (const [{ name }, { status, why }] of await settle(world, operator))
    world.problem(`after a new publication, ${name} is ${status}: ${why}`);
}

function excuseFor(world, device, standing, since) {
  const lost = (host, ...kinds) => world.lost(host, kinds, since, now());
  if (/^held: .*restore/.test(standing) && (lost(world.master, 'restored') || lost(device, 'restored')))
    return 'held after a restore';
  if (/^failed: .*(states failed|ENOSPC|no space|full)/i.test(standing) && lost(device, 'full'))
    return 'failed on a full disk';
  return undefined;
}

/** Waits until nothing more happens. Gives the devices that have not converged, with their rows of `fleet.status`. */
async function settle(world, operator) {
  const stuck = new Map();
  await world.until(async () => {
    const [devices, rows] = [await operator.devicesByName(), await world.call('fleet.status')];
    const open = await world.call('jobs.active', { queued: true });
    if (!devices || !rows || !open) return 'the master does not answer';
    // The master's clock skips the pause before a retry.
    if (rows.some(({ why }) => why?.startsWith('to be tried again'))) {
      world.master.setClock(world.master.skew + LONGEST_BACKOFF_S);
      await sleep(2000);
    }
    const busy = rows.find(({ presence, status }) => presence !== 'online' || status === 'pending');
    if (busy) return `${devices.get(busy.id).name} has not settled: ${JSON.stringify(busy)}`;
    if (Object.keys(open).length > 0) return `jobs are open: ${JSON.stringify(open)}`;
    stuck.clear();
    for (const row of rows) {
      const device = devices.get(row.id);
      const unsent = readdirSync(join(device.data, 'journal')).find((name) => name.endsWith('.json'));
      if (unsent) return `${device.name} still holds ${unsent}`;
      if (!hasApplied(row)) stuck.set(device, row);
      const lag = await lagOf(world, operator, device, row);
      if (lag) return `${device.name} ${lag}`;
    }
    // An answer from each shows that its session is no dead one.
    const pings = await world.request({ fun: 'test.ping', tgt: '*' });
    if (pings.filter(({ outcome }) => outcome === 'succeeded').length < rows.length) return 'not all answer a ping';
    return JSON.stringify(await world.call('fleet.status'), steady) === JSON.stringify(rows, steady)
      ? staleTopics(world, devices)
      : 'the fleet keeps changing';
  });
  return stuck;
}

/** A rollout holds its silence against a device whose run succeeded. */
const hasApplied = ({ status, why }) => status === 'converged' || why === 'it went silent after the change';

const steady = (key, value) => (key === 'last_contact' ? undefined : value);

/** Compares the device's own disk with what the operator was told. */
async function lagOf(world, { publications, naming }, device, row) {
  const { id, publication } = row;
  const stands = ({ asked }) => !world.lost(world.master, ['restored'], asked, asked + LEAD_S);
  const { binding } = JSON.parse(readFileSync(join(device.data, 'identity.json')));
  const named = naming && stands(naming) ? naming.names.get(device) : id;
  if (binding.id !== id || named !== id)
    return `was named ${named}, is listed as ${id}, and calls itself ${binding.id}`;
  if (!hasApplied(row)) return undefined;
  const { jid } = (await world.call('publication.show', { number: publication })) ?? {};
  const files = readFiles(device);
  const applied = publications[files.version - 1];
  const least = publications.findLast((each) => each.jid && !each.staged && stands(each)) ?? publications[0];
  const isRight = files.id === id && applied?.version >= least.version && (applied.jid ?? jid) === jid;
  return isRight ? undefined : `has ${JSON.stringify(files)} for ${id}, ${jid} and at least version ${least.version}`;
}

/** Mosquitto must retain a status and a desired message for the present names, and for no others. */
async function staleTopics(world, devices) {
  const client = await connectAsync(world.broker.url, { reconnectPeriod: 0 }, false).catch(() => {});
  if (!client) return 'Mosquitto does not answer';
  const found = [];
  client.on('message', (topic, payload) => found.push(`${topic} ${JSON.parse(String(payload) || '{}').state}`));
  await client.subscribeAsync('pinch/minion/+/status');
  // Its answer comes after the retained messages.
  await client.unsubscribeAsync('pinch/minion/+/status');
  await client.endAsync();
  const wanted = [...devices.keys()].map((id) => `pinch/minion/${id}/status online`);
  return String(found.sort()) === String(wanted.sort()) ? undefined : `Mosquitto retains ${found}`;
}

/** A second start takes a master and a device that have both lost their record of the first. */
export function checkNothingRanTwice(world) {
  const first = new Map();
  for (const { token, host, time } of readLedger(world).filter(({ event }) => event === 'start')) {
    const [earlier, device] = [first.get(token + host), world.devices.find(({ name }) => name === host)];
    const forgot = (each, ...kinds) => world.lost(each, kinds, earlier - LEAD_S, earlier);
    first.set(token + host, time);
    if (earlier === undefined) continue;
    if (forgot(world.master, 'restored') && forgot(device, 'restored', 'full')) world.note(`both forgot ${token}`);
    else world.problem(`${token} started twice on ${host}, at ${earlier} and ${time}`);
  }
  world.counts['commands started'] = first.size;
}

/** Compares what the master holds now with what it showed before, and with what really ran. */
export async function checkResults(world, operator, jobs) {
  const ledger = readLedger(world);
  for (const job of jobs) {
    const stored = (await operator.resultsOf(job))?.byDevice ?? new Map();
    for (const device of world.devices) {
      const { token, asked, waits, results } = job;
      const [returned, before] = [stored.get(device), results.get(device)];
      const timeOf = (wanted) =>
        ledger.find(({ event, token: each, host }) => event === wanted && each === token && host === device.name)?.time;
      const [started, seen] = [timeOf('start'), before?.seen ?? now()];
      const complain = (what) => world.problem(`${token} (${job.jid}) on ${device.name} ${what}: ${returned}`);
      const mayHaveExpired = world.lost(world.master, ['clock'], asked, asked + LEAD_S);
      const isOutput = returned === `${token} ${device.name}`;
      if (isOutput && !timeOf('end')) complain('has output, and never ended');
      else if (returned?.startsWith('job-') && !isOutput) complain("has another's output");
      else if (world.lost(world.master, ['restored'], asked, seen)) continue;
      else if (before && before.returned !== returned) complain(`had the result '${before.returned}'`);
      else if (returned === undefined && started) complain('has no result');
      else if (returned === undefined && waits && !mayHaveExpired) complain('never ran');
      else if (started && !isOutput && !world.lost(device, ['power', 'restored', 'full'], started, seen))
        complain('lost its output');
      if (!before && returned !== undefined) results.set(device, { returned, seen });
    }
  }
}

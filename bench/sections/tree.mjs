import assert from 'node:assert/strict';
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { timeCfengine } from '../support/cfengine.mjs';
import { changing, countStates, onBoth, unchanged } from '../support/fleet.mjs';
import { median, memory, run, timed, written } from '../support/processes.mjs';
import { report } from '../support/report.mjs';

export async function measure(scratch, options) {
  scratch.writeTree();
  const [ours, salt] = await onBoth(scratch, options, (fleet) => measureOne(fleet, options));
  const cfengine = options.cfengine && (await timeCfengine(scratch, options.cfengine));
  const versusCfengine = { peer: cfengine, peerName: 'CFEngine' };
  report('node -e 0', await median(7, () => run([process.execPath, '-e', '0'])), 's');
  report('test.ping', ours.ping, 's', { peer: salt.ping, times: 7 });
  report('First highstate', ours.first, 's', { peer: salt.first, times: 15 });
  report('No-change highstate', ours.again, 's', { peer: salt.again, times: 30 });
  if (!options.quick) report('The same after an idle minute', ours.rested, 's', { peer: salt.rested, times: 30 });
  report("The device's share of a repeated no-change run", ours.share, 's', { ...versusCfengine, times: 2 });
  report('The same as a whole pinch-call', ours.call, 's', versusCfengine);
  report('Idle minion, anonymous memory 15 s after a run', ours.minion, 'MiB', { peer: salt.minion, atMost: 22 });
  report('Idle master, PSS', ours.master, 'MiB', { peer: salt.master, atMost: 100 });
  if (!options.quick) report('Idle minion, written to disk in 45 s', ours.writes, 'B', { atMost: 0 });
}

async function measureOne(fleet, { quick }) {
  const minion = await fleet.addMinions(1);
  const isPinch = fleet.name === 'pinch';
  const figures = {
    ping: await median(7, () => fleet.ping('pi-1')),
    first: (await fleet.apply('pi-1', changing())).seconds,
    again: await median(isPinch ? 7 : 3, () => fleet.apply('pi-1', unchanged())),
  };
  if (isPinch) {
    figures.share = await median(7, () => applyThroughSocket(minion));
    figures.call = await median(7, () => run([...fleet.command('-call'), '-c', minion.dir, 'state.apply']));
    await checkThatItLooks(fleet);
  }
  await sleep(15_000);
  figures.minion = memory(minion.pid, 'Pss_Anon');
  figures.master = memory(fleet.master.pid, 'Pss');
  if (quick) return figures;
  const before = written(minion.pid);
  await sleep(45_000);
  figures.writes = written(minion.pid) - before;
  figures.rested = (await fleet.apply('pi-1', unchanged())).seconds;
  return figures;
}

/** Speed that came from not looking would not count. */
async function checkThatItLooks(fleet) {
  const { scratch } = fleet;
  const template = scratch.path('states/app7/files/app.conf.jinja');
  const original = readFileSync(template, 'utf8');
  writeFileSync(template, `${original}{{ salt['cmd.run']('cat ${scratch.write('answer', 'one')}') }}\n`);
  await fleet.apply('pi-1', changing());
  for (const file of ['answer', 'out/pi-1/app7/table.txt']) {
    await fleet.apply('pi-1', unchanged());
    appendFileSync(scratch.path(file), 'drift');
    await fleet.apply('pi-1', changing());
  }
  writeFileSync(template, original);
  await fleet.apply('pi-1', changing());
}

/** All that the device does for a run, from the request to the journaled result, without a command's start. */
async function applyThroughSocket({ dir }) {
  const { seconds, result } = await timed(() => {
    const socket = connect(join(dir, 'run/pinch/minion.sock'));
    socket.write('{"fun":"state.apply"}\n');
    return socket.toArray();
  });
  const [line] = Buffer.concat(result).toString().split('\n');
  assert.deepEqual(countStates(JSON.parse(line).return), unchanged());
  return { seconds };
}

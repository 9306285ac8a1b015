import { setTimeout as sleep } from 'node:timers/promises';
import { changing, onBoth, unchanged } from '../support/fleet.mjs';
import { median } from '../support/processes.mjs';
import { report } from '../support/report.mjs';

export async function measure(scratch, options) {
  scratch.writeTree();
  const [ours, salt] = await onBoth(scratch, options, async (fleet) => {
    await fleet.addMinions(20);
    const figures = {
      ping: await median(5, () => fleet.ping('*', 20)),
      first: (await fleet.apply('*', changing(), 20)).seconds,
      again: await median(fleet.name === 'pinch' ? 5 : 1, () => fleet.apply('*', unchanged(), 20)),
    };
    if (options.quick || fleet.name !== 'pinch') return figures;
    await sleep(60_000);
    return { ...figures, rested: (await fleet.apply('*', unchanged(), 20)).seconds };
  });
  report('test.ping', ours.ping, 's', { peer: salt.ping });
  report('First highstate', ours.first, 's', { peer: salt.first });
  report('No-change highstate', ours.again, 's', { peer: salt.again, times: 30 });
  if (!options.quick) report('The same after an idle minute', ours.rested, 's', { peer: salt.again, times: 30 });
}

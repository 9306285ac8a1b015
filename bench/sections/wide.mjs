import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { changing, onBoth, pinchCommand, unchanged } from '../support/fleet.mjs';
import { median, run } from '../support/processes.mjs';
import { report } from '../support/report.mjs';
import { PROJECT, Scratch } from '../support/scratch.mjs';

const range = (length) => Array.from({ length }, (_, n) => n);

/** Each writes a tree, and returns how many states it has. */
const TREES = {
  '200 states'(scratch) {
    scratch.writeTree();
    return 200;
  },
  '2,000 states'(scratch) {
    scratch.writeTree(200);
    return 2000;
  },
  'A 5 MB pillar'(scratch) {
    scratch.writeTree();
    const user = (n) =>
      `  user${n}:\n    uid: ${n}\n    groups: [staff, team${n % 50}]\n    key: ${`k${n * 7919}`.repeat(12)}\n`;
    scratch.write('pillar/users.sls', `users:\n${range(30_000).map(user).join('')}`);
    scratch.write('pillar/top.sls', "base: {'*': [site, apps, users]}");
    return 200;
  },
  'file.recurse of 5,000 files'(scratch) {
    for (const n of range(5000)) scratch.write(`states/site/${n % 100}/${n}.html`, `<p>Page ${n}</p>\n`.repeat(50));
    scratch.write('pillar/top.sls', '');
    scratch.write('states/top.sls', "base: {'*': [web]}");
    scratch.write('states/web.sls', `${scratch.path('out')}: {file.recurse: [source: salt://site]}`);
    return 1;
  },
};

export async function measure(scratch, options) {
  const figures = {};
  for (const [name, write] of Object.entries(TREES))
    figures[name] = await Scratch.during((own) => measureTree(own, name, write, options));
  const ratio = (run) => figures['2,000 states'][run] / figures['200 states'][run];
  report('2,000 states against 200: first highstate', ratio('first'), 'times', { atMost: 12 });
  report('2,000 states against 200: no change', ratio('again'), 'times', { atMost: 12 });

  const commands = readdirSync(join(PROJECT, 'dist')).filter((name) =>
    /^pinch(?!.*(?:worker|tree-check)).*\.js$/.test(name),
  );
  for (const suffix of commands.map((name) => name.slice('pinch'.length, -'.js'.length)).sort()) {
    report(`pinch${suffix} --version`, await median(7, () => run([...pinchCommand(suffix), '--version'])), 's');
  }
  scratch.writeTree();
  const roots = ['--file-root', scratch.path('states'), '--pillar-root', scratch.path('pillar')];
  scratch.write('minion', `root_dir: ${scratch.root}`);
  const local = () => run([...pinchCommand('-call'), '-c', scratch.root, ...roots, 'state.apply']);
  report('pinch-call --local state.apply, no change', await median(7, local), 's');
}

async function measureTree(scratch, name, write, options) {
  const states = write(scratch);
  const [ours, salt] = await onBoth(scratch, options, async (fleet) => {
    await fleet.addMinions(1);
    return {
      first: (await fleet.apply('pi-1', changing(states))).seconds,
      again: await median(fleet.name === 'pinch' ? 3 : 1, () => fleet.apply('pi-1', unchanged(states))),
    };
  });
  report(`${name}: first highstate`, ours.first, 's', { peer: salt.first });
  report(`${name}: no change`, ours.again, 's', { peer: salt.again });
  return ours;
}

// The states and commands of a run, and the traces that they leave.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/** Large enough to be fetched in pieces, apart from its snapshot. It does not compress. */
const LARGE = Array.from({ length: 8 }, (_, n) =>
  createHash('shake256', { outputLength: 300_000 }).update(String(n)).digest(),
);

/** The ledger is on no host's disk, so no fault changes it. */
const ledgerLine = (world, event) =>
  `read -r time _ < /proc/uptime; echo ${event} $HOST $time >> ${world.path('ledger')}`;

export function command(world, token, seconds) {
  return `${ledgerLine(world, `start ${token}`)}; sleep ${seconds}; ${ledgerLine(world, `end ${token}`)}; echo ${token} $HOST`;
}

export function readLedger(world) {
  const lines = readIfThere(world.path('ledger'))?.toString().split('\n').slice(0, -1) ?? [];
  return lines
    .map((line) => line.split(' '))
    .map(([event, token, host, time]) => ({ event, token, host, time: +time }));
}

export function writeTree(world, version) {
  world.write('pillar/top.sls', "base: {'*': [app]}");
  world.write('pillar/app.sls', `secret: for-{{ grains.id }}\nversion: ${version}`);
  world.write('states/top.sls', "base: {'*': [app]}");
  world.write('states/large', LARGE[version % LARGE.length]);
  world.write(
    'states/app.sls',
    `
{{ grains.disk }}/out/large:
  file.managed: [source: salt://large, makedirs: True]
work:
  cmd.run:
    - name: ${command(world, '$PINCH_JID', 0.2)}
{{ grains.disk }}/out/small:
  file.managed:
    - contents: version {{ pillar.version }} of {{ grains.id }} with {{ pillar.secret }}
`,
  );
}

/** What the states have left on a device. */
export function readFiles({ disk }) {
  const [small, large] = ['small', 'large'].map((name) => readIfThere(join(disk, 'out', name)));
  const [isSmallWhole, version, id] = /^version (\d+) of (\S+) with for-\2\n$/.exec(small) ?? [];
  const variant = LARGE.findIndex((content) => large?.equals(content));
  const isWhole = (!small || isSmallWhole) && (!large || variant >= 0);
  return { isWhole, id, version: variant === version % LARGE.length ? Number(version) : undefined };
}

function readIfThere(file) {
  try {
    return readFileSync(file);
  } catch (error) {
    if (error.code !== 'ENOENT') throw error;
  }
}

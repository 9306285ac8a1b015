#!/usr/bin/env node
import { cpus, loadavg } from 'node:os';
import { parseArgs } from 'node:util';
import { record, tableOf } from './support/report.mjs';
import { Scratch } from './support/scratch.mjs';

const SECTIONS = {
  tree: 'ping and highstates of one minion, and what is left when idle',
  twenty: 'the same on 20 minion processes',
  link: 'bytes and round trips on a slow link, and a large file through a cut',
  scale: 'one master with many simulated devices',
  wide: 'large trees and pillar, and the start of every command',
  formulas: 'compiling public formulas, if there are any',
  store: "the master's functions on a store with a million results",
  dashboard: 'the dashboard in Chromium, and the metrics, with 10,000 devices',
  git: 'snapshots of a repository with many branches',
  inventory: 'a reclass inventory',
  system: 'packages and services in a container; needs root, and runs only when named',
};

const HELP = `Usage: npm run bench -- [options] [SECTION ...]

${Object.entries(SECTIONS)
  .map(([name, what]) => `  ${name.padEnd(18)}${what}`)
  .join('\n')}

  --salt DIR        compare with the Salt whose commands are in this folder
  --cfengine FILE   compare with this cf-agent
  --reclass FILE    compare with this reclass
  --mosquitto FILE  repeat 'scale' at 1,000 through this Mosquitto
  --formulas DIR    a folder of formulas, each with its pillar.example
  --devices N,N     the fleets of 'scale' (100,1000,10000)
  --quick           leave out the idle minutes
  --record          put the figures into docs/performance.md`;

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    salt: { type: 'string' },
    cfengine: { type: 'string' },
    reclass: { type: 'string' },
    mosquitto: { type: 'string' },
    formulas: { type: 'string' },
    devices: { type: 'string', default: '100,1000,10000' },
    record: { type: 'boolean' },
    quick: { type: 'boolean' },
    help: { type: 'boolean', short: 'h' },
  },
});

if (options.help || positionals.some((name) => !Object.hasOwn(SECTIONS, name))) {
  console.log(HELP);
  process.exit(options.help ? 0 : 2);
}

// Node reads these certificates before it runs anything, which would be most of a short command's time.
delete process.env.NODE_EXTRA_CA_CERTS;

const machine = `${cpus().length} cores of ${cpus()[0]?.model}, Node ${process.versions.node}, load ${loadavg()[0].toFixed(1)} at the start.`;
console.log(machine);
if (options.record) record('machine', machine);
for (const name of positionals.length > 0 ? positionals : Object.keys(SECTIONS).filter((each) => each !== 'system')) {
  console.log(`\n${name}: ${SECTIONS[name]} (load ${loadavg()[0].toFixed(1)})`);
  const { measure } = await import(`./sections/${name}.mjs`);
  try {
    const table = await tableOf(() => Scratch.during((scratch) => measure(scratch, options)));
    if (options.record && table) record(name, table);
  } catch (error) {
    console.error(error);
    process.exitCode = 1;
  }
}

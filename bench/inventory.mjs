#!/usr/bin/env node
// Times a whole inventory in Pinch and in reclass, and checks that the results are equal.
// Usage: inventory.mjs [NODES [SETTINGS]]    RECLASS is the command to compare with; by default `reclass`.
// Each node has five services with SETTINGS further parameters each. The default makes a node about 7 kB of JSON.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { bundle, SOURCES, timed } from './load.mjs';

const count = Number(process.argv[2] ?? 1000);
const settings = Number(process.argv[3] ?? 40);
const folder = mkdtempSync(join(tmpdir(), 'pinch-bench-'));
const inventory = join(folder, 'inventory');

function write(path, text) {
  mkdirSync(dirname(join(inventory, path)), { recursive: true });
  writeFileSync(join(inventory, path), text);
}

function setting(index) {
  const values = [index, `value-${index}`, '${domain}', '{enabled: true, mode: strict}', '${log:folder}/app.log'];
  return `    setting_${index}: ${values[index % values.length]}\n`;
}

function writeInventory() {
  write(
    'classes/common.yml',
    `applications: [clock, ssh]
parameters:
  domain: fleet.example
  fqdn: \${_reclass_:name:short}.\${site:name}.\${domain}
  packages: [curl, vim-tiny]
  log: {level: info, folder: /var/log}
exports:
  address: \${address}
`,
  );
  for (let n = 0; n < 20; n += 1) {
    write(`classes/site/s${n}.yml`, `parameters:\n  site: {name: s${n}, broker: 'mqtt.s${n}.\${domain}'}\n`);
    write(
      `classes/service/app${n}.yml`,
      `classes: [common]
applications: [app${n}]
parameters:
  packages: [app${n}]
  app${n}:
    port: ${8000 + n}
    url: http://\${fqdn}:\${app${n}:port}/
    broker: \${site:broker}
    log: \${log}
    limits: {rate: 10, burst: 40}
${Array.from({ length: settings }, (_, index) => setting(index)).join('')}`,
    );
    const services = [0, 3, 7, 11, 16].map((step) => `service.app${(n + step) % 20}`);
    write(`classes/role/r${n}.yml`, `classes: [${services}]\nparameters:\n  app${n}: {limits: {rate: ${n}}}\n`);
  }
  for (let n = 0; n < count; n += 1) {
    const own = `parameters:\n  address: 10.0.${n >> 8}.${n & 255}\n  log: {level: ${n % 9 ? 'info' : 'debug'}}\n`;
    write(`nodes/s${n % 17}/pi-${n}.yml`, `classes: [site.s${n % 17}, role.r${n % 20}]\n${own}`);
  }
}

// Takes a snapshot, as a publication does, and resolves every node from it.
const RESOLVE = `
const [bundle, inventory, store] = process.argv.slice(1);
const { takeSnapshot, openCompiler, ObjectFolder, unpackDict, toPlain } = require(bundle);
const stores = { states: new ObjectFolder(store + '/s'), pillar: new ObjectFolder(store + '/p'), workDir: store + '/w' };
const opts = unpackDict({ inventory, file_roots: {}, pillar_roots: {} });
const start = performance.now();
const compiler = openCompiler(opts, stores, takeSnapshot(opts, stores));
const nodes = Array.from({ length: ${count} }, (_, n) => ['pi-' + n, compiler.reclassPillar('pi-' + n)]);
const ms = Math.round(performance.now() - start);
console.log(JSON.stringify({ ms, nodes: toPlain(new Map(nodes)) }));
`;

const run = (file, ...args) => timed(() => execFileSync(file, args, { maxBuffer: 2 ** 30 }));
const reclass = (flags) => run('sh', '-c', `${process.env.RECLASS ?? 'reclass'} -b "$0" ${flags}`, inventory);

try {
  writeInventory();
  const args = ['-e', RESOLVE, bundle(folder, ...SOURCES), inventory, join(folder, 'store')];
  const [first, second] = [run(process.execPath, ...args), run(process.execPath, ...args)];
  const [asYaml, asJson] = [reclass('--inventory'), reclass('--inventory -o json')];

  const ours = JSON.parse(first.result);
  const theirs = Object.entries(JSON.parse(asJson.result).nodes);
  assert.equal(theirs.length, count);
  for (const [name, { parameters, applications, classes, environment }] of theirs) {
    assert.deepEqual(ours.nodes[name], {
      ...parameters,
      __reclass__: { nodename: name, applications, classes, environment },
    });
  }
  console.log(`${count} nodes of ${Math.round(first.result.length / count)} bytes, with equal results`);
  console.log(`reclass --inventory: ${asYaml.ms} ms, and ${asJson.ms} ms with -o json`);
  const report = (what, ms) =>
    console.log(`${what}: ${ms} ms, ${(asYaml.ms / ms).toFixed(1)} and ${(asJson.ms / ms).toFixed(1)} times as fast`);
  report('Pinch, first snapshot and every node', ours.ms);
  report('Pinch, later snapshot and every node', JSON.parse(second.result).ms);
  report('  with the start of Node and JSON output', second.ms);
} finally {
  rmSync(folder, { recursive: true, force: true });
}

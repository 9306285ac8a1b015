// Each node has five services. With reclass, the results must be equal.
import assert from 'node:assert/strict';
import { bundle } from '../support/load.mjs';
import { median, run } from '../support/processes.mjs';
import { report } from '../support/report.mjs';

const NODES = 1000;
/** How many settings each service has. */
const SIZES = { '7 kB': 40, '1.5 kB': 0 };
const SOURCES = ['sources/publish.ts', 'sources/device.ts', 'states/files/objects.ts', 'states/values/pack.ts'];

function setting(index) {
  const values = [index, `value-${index}`, '${domain}', '{enabled: true, mode: strict}', '${log:folder}/app.log'];
  return `    setting_${index}: ${values[index % values.length]}\n`;
}

function writeInventory(write, settings) {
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
  for (let n = 0; n < NODES; n += 1) {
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
const nodes = Array.from({ length: ${NODES} }, (_, n) => ['pi-' + n, compiler.reclassPillar('pi-' + n)]);
const seconds = (performance.now() - start) / 1000;
console.log(JSON.stringify({ seconds, nodes: toPlain(new Map(nodes)) }));
`;

export async function measure(scratch, { reclass }) {
  const script = bundle(scratch.root, ...SOURCES);
  for (const [size, settings] of Object.entries(SIZES)) {
    const inventory = scratch.path(`inventory-${settings}`);
    writeInventory((path, text) => scratch.write(`inventory-${settings}/${path}`, text), settings);
    const resolve = () => run([process.execPath, '-e', RESOLVE, script, inventory, `${inventory}-store`]);
    const resolved = async () => JSON.parse((await resolve()).stdout);
    const askReclass = (...flags) => run([reclass, '-b', inventory, '--inventory', ...flags]);
    const first = await resolved();
    if (reclass) compare(first.nodes, JSON.parse((await askReclass('-o', 'json')).stdout).nodes);
    const versus = { peer: reclass && (await askReclass()).seconds, peerName: 'reclass' };
    report(`Nodes of ${size}: the first snapshot, and all nodes`, first.seconds, 's', versus);
    report('A later snapshot, and all nodes', await median(5, resolved), 's', { ...versus, times: 10 });
    report('The same, with the start of Node and JSON output', await median(5, resolve), 's', versus);
  }
}

function compare(ours, theirs) {
  assert.equal(Object.keys(theirs).length, NODES);
  for (const [nodename, { parameters, applications, classes, environment }] of Object.entries(theirs)) {
    assert.deepEqual(ours[nodename], { ...parameters, __reclass__: { nodename, applications, classes, environment } });
  }
}

import { execFile, spawn } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { PATIENTLY, startFleet } from '../support/fleet.ts';
import { freePort } from '../support/mosquitto.ts';

const TREE = { 'states/top.sls': 'base: {"*": [app]}', 'states/app.sls': 'fine: test.succeed_without_changes' };
const NODE_RED = 'node-red@5.0.12';

/** It runs in a process group of its own, which ends with the test. */
function start(program: string, args: string[], cwd: string) {
  const child = spawn(program, args, { cwd, detached: true });
  onTestFinished(() => void process.kill(-child.pid, 'SIGKILL'));
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => {
      output += text;
    });
  }
  return { child, untilOutput: (pattern: RegExp) => expect.poll(() => output, PATIENTLY).toMatch(pattern) };
}

/** It is over 100 MB, so it is fetched for this test alone rather than with every install of Pinch. */
async function installNodeRed() {
  const prefix = resolve('node_modules/.cache', NODE_RED);
  if (!existsSync(join(prefix, 'package-lock.json'))) {
    const flags = ['--omit=optional', '--ignore-scripts', '--no-audit', '--no-fund'];
    await promisify(execFile)('npm', ['install', '--prefix', prefix, ...flags, NODE_RED]);
  }
  return join(prefix, 'node_modules/node-red/red.js');
}

test('the commands in docs/mqtt.md print what it says', async () => {
  const fleet = await startFleet({ files: TREE });
  await fleet.enrol('pi-1');
  const blocks = [...readFileSync('docs/mqtt.md', 'utf8').matchAll(/```sh\n(.*?)```(?:\n```text\n(.*?)```)?/gs)];
  expect(blocks.length).toBeGreaterThan(5);
  const shell = start('bash', [], fleet.root);
  const type = (text: string) => shell.child.stdin.write(`${text}\n`);
  type(`pinch-run() { '${process.execPath}' '${resolve('dist/pinch-run.js')}' -c master "$@"; }`);

  for (const [index, [, commands, output = '']] of blocks.entries()) {
    type(`${commands}echo "step ${index} ended with $?"`);
    await shell.untilOutput(new RegExp(`step ${index} ended with 0`));
    if (commands.endsWith('&\n')) {
      // The subscriber is ready once the answer to a request reaches it.
      const asking = setInterval(() => type('mosquitto_pub $MQTT -t pinch/api/request/manage.up -n'), 200);
      await shell.untilOutput(/"fun":"manage.up"/).finally(() => clearInterval(asking));
    }
    for (const line of output.split('\n').filter(Boolean)) {
      await shell.untilOutput(
        new RegExp(`^${line.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&').replaceAll('…', '.*')}$`, 'm'),
      );
    }
  }
});

test('the Node-RED flows name a device, alert on its failed run, and re-apply it', { timeout: 300_000 }, async () => {
  const red = await installNodeRed();
  const fleet = await startFleet({
    config: '',
    files: { ...TREE, 'states/app.sls': 'camera: {cmd.run: [name: test -e @ROOT@/camera]}' },
  });
  const [, rights] = /user\.add node-red (\S+)/.exec(readFileSync('examples/node-red/README.md', 'utf8'));
  const { host, port, cafile, username, password } = await fleet.runJson('user.add', 'node-red', rights);
  const entered = {
    'pinch-broker': { broker: host, port },
    'pinch-tls': { ca: cafile },
    'reapply-start': { payload: 'kiosk-1' },
  };
  const flows = JSON.parse(readFileSync('examples/node-red/flows.json', 'utf8'));
  fleet.write('red/flows.json', JSON.stringify(flows.map((node) => ({ ...node, ...entered[node.id] }))));
  fleet.write('red/flows_cred.json', JSON.stringify({ 'pinch-broker': { user: username, password } }));
  const settings = {
    ...{ uiHost: '127.0.0.1', uiPort: await freePort(), flowFile: 'flows.json', credentialSecret: false },
    telemetry: { enabled: false },
  };
  fleet.write('red/settings.js', `module.exports = ${JSON.stringify(settings)};`);
  const nodeRed = start(process.execPath, [red, '--userDir', join(fleet.root, 'red')], fleet.root);
  const press = (node: string) => fetch(`http://127.0.0.1:${settings.uiPort}/inject/${node}`, { method: 'POST' });
  await nodeRed.untilOutput(/Connected to broker/);

  await press('name-start');
  await nodeRed.untilOutput(/0 devices are waiting/);
  fleet.minion('fresh').launch();
  await nodeRed.untilOutput(/fresh is waiting/);
  await press('name-start');
  await nodeRed.untilOutput(/kiosk-1 is accepted/);
  await fleet.untilUp('kiosk-1');

  await fleet.pinch('*', 'state.apply');
  await nodeRed.untilOutput(/kiosk-1 failed at camera: .*test -e/);
  fleet.write('camera', '');
  await press('reapply-start');
  await nodeRed.untilOutput(/kiosk-1 succeeded/);
});

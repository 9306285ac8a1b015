import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';

const SHOWN = {
  demo: [
    'This is kiosk-cafe, at the harbour museum.',
    'url = https://museum.example/kiosk-cafe',
    'dashboard at http://127.0.0.1:',
  ],
  roles: ['roof/etc/weather.conf', 'roof/etc/antenna.conf', 'cellar/etc/relay.conf', 'stale_grains:\n        - roles'],
  pillar: ['pillar base: gateway.sls', "pillar reads the grain 'roles'", 'probe:\n    open sesame'],
  reclass: ['waiting for inventory', 'nodes/cam-gate.yml:6', '15 fps to https://depot.example/frames'],
  branches: ['canary/etc/release:next', 'pi-1/etc/release:stable', 'was its branch deleted?', 'release\nstable'],
};

test.for(Object.keys(SHOWN))('the example %s runs, stays up, and cleans up after Ctrl-C', async (name) => {
  const child = spawn(process.execPath, ['examples/run.mjs', name]);
  onTestFinished(() => void child.kill());
  const ended = once(child, 'close');
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (text) => {
      output += text;
    });
  }
  await expect.poll(() => output.includes('Ctrl-C') || child.exitCode !== null, { timeout: 50_000 }).toBe(true);
  for (const text of [...SHOWN[name], 'The fleet is up']) expect(output).toContain(text);

  const [, folder] = /The fleet is up, in (\S+)\./.exec(output);
  child.kill('SIGINT');
  expect(await ended).toEqual([0, null]);
  expect(existsSync(folder)).toBe(false);
});

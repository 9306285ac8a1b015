import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { expect, onTestFinished, test } from 'vitest';
import { PROTOCOL_VERSION } from '../../protocol/signed.ts';
import { PATIENTLY, startFleet } from '../support/fleet.ts';

test.each([PROTOCOL_VERSION - 1, PROTOCOL_VERSION + 1])(
  'a minion of protocol %i and the master both say so',
  async (other) => {
    const fleet = await startFleet();
    const outfile = join(fleet.root, 'other/pinch-minion.js');
    const setup = ({ onLoad }) =>
      onLoad({ filter: /protocol\/signed\.ts$/ }, ({ path }) => ({
        contents: readFileSync(path, 'utf8').replace(/(?<=PROTOCOL_VERSION = )\d+/, String(other)),
        loader: 'ts',
      }));
    const plugins = [{ name: 'another version', setup }];
    await build({ entryPoints: ['cli/pinch-minion.ts'], outfile, bundle: true, platform: 'node', plugins });
    const minion = spawn(process.execPath, [outfile, '-c', fleet.minion('pi-1').configDir]);
    onTestFinished(() => void minion.kill('SIGKILL'));
    let log = '';
    minion.stderr.on('data', (text) => {
      log += text;
    });
    await expect
      .poll(() => log, PATIENTLY)
      .toContain(
        `it speaks protocol version ${PROTOCOL_VERSION}, and this minion speaks ${other}: upgrade the older one`,
      );
    await expect
      .poll(() => fleet.master.log, PATIENTLY)
      .toContain(
        `it speaks protocol version ${other}, and this master speaks ${PROTOCOL_VERSION}: upgrade the older one`,
      );
    expect(await fleet.runJson('key.list')).toEqual([]);
  },
);

// Devices with a boot partition, a serial and hostname files of their own, all below the fleet's scratch folder.
import { createServer } from 'node:http';
import { expect, onTestFinished } from 'vitest';
import { PATIENTLY } from './fleet.ts';

export const PLACEHOLDER = expect.stringMatching(/^new-[0-9a-f]{8}$/);

/** A card whose only word on the master is its boot file. It is not started. */
export function card(fleet, name: string, { boot = '', serial = `${name}-serial`, config = '' } = {}) {
  const minion = fleet.minion(name, config);
  // A generic hostname, whatever this machine is called.
  fleet.write(`${name}/minion`, `root_dir: @ROOT@/${name}\nsystem_root: @ROOT@/${name}\nid: '?'\n`);
  if (boot) fleet.write(`${name}/boot/firmware/pinch.conf`, boot);
  const putInBoard = (number: string) => {
    fleet.write(`${name}/proc/device-tree/serial-number`, `${number}\0`);
    fleet.write(`${name}/minion.d/board.conf`, `grains: {serialnumber: '${number}'}`);
  };
  putInBoard(serial);
  return Object.assign(minion, { putInBoard });
}

export async function bootFile(fleet, ...args: string[]): Promise<string> {
  const { status, stdout, stderr } = await fleet.run('enrol.config', ...args);
  expect(status, stderr).toBe(0);
  // The operator adds the login at an outside broker.
  return stdout + (fleet.outside?.minion.replace(/^broker_url.*\n/, '') ?? '');
}

export function untilKeys(fleet, expected: object[]) {
  return expect.poll(() => fleet.runJson('key.list'), PATIENTLY).toMatchObject(expected);
}

/** Answers `/SERIAL` with the name, or with 404. Returns its URL. */
export async function nameService(names: Record<string, string>, host = '127.0.0.1'): Promise<string> {
  const server = createServer(({ url }, response) => {
    const name = names[url.slice(1)];
    response.writeHead(name ? 200 : 404).end(`${name}\n`);
  });
  await new Promise<void>((resolve) => server.listen(0, host, resolve));
  onTestFinished(() => void server.close());
  return `http://${host}:${(server.address() as { port: number }).port}`;
}

// The network between a device and its master, on loopback: servers that end with the test, a relay, and names.
import { once } from 'node:events';
import { renameSync } from 'node:fs';
import { connect, createServer, type Server, type Socket } from 'node:net';
import { onTestFinished, vi } from 'vitest';
import { scratchFolder } from './scratch-device.ts';

/** Returns the port. */
export async function serve(server: Server): Promise<number> {
  const sockets: Socket[] = [];
  server.on('connection', (socket) => sockets.push(socket.on('error', () => {})));
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return (server.address() as { port: number }).port;
}

/** Joins a socket to a port of this machine, and returns the far end. */
export function splice(near: Socket, port: number): Socket {
  const far = connect({ host: '127.0.0.1', port, noDelay: true }).on('error', () => near.destroy());
  near.on('close', () => far.destroy());
  near.pipe(far).pipe(near);
  return far;
}

/** `freeze` silences the present connections without closing them, as a NAT that has forgotten them does. */
export async function startRelay(to: number) {
  const pairs: [Socket, Socket][] = [];
  const port = await serve(createServer({ noDelay: true }, (near) => pairs.push([near, splice(near, to)])));
  const freeze = () => {
    for (const socket of pairs.flat()) socket.unpipe().pause();
  };
  return { port, freeze };
}

const RESOLVER = `
const dns = require('node:dns');
const { lookup } = dns;
dns.lookup = (name, options, done) => {
  if (!name.endsWith('.test')) return lookup(name, options, done);
  const address = JSON.parse(require('node:fs').readFileSync(__dirname + '/names.json'))[name];
  if (address) lookup(address, options, done);
  else process.nextTick(done, Object.assign(new Error(name), { code: 'ENOTFOUND' }));
};`;

/** Stands in for the resolver of names under .test, in each process that starts from now on. Returns the setter. */
export function fakeNames() {
  const { root, write } = scratchFolder({ 'resolver.cjs': RESOLVER, 'names.json': '{}' });
  vi.stubEnv('NODE_OPTIONS', `--require ${root}/resolver.cjs`);
  onTestFinished(() => void vi.unstubAllEnvs());
  return (names: Record<string, string>) => {
    write('next.json', JSON.stringify(names));
    renameSync(`${root}/next.json`, `${root}/names.json`);
  };
}

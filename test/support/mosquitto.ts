// A real Mosquitto on loopback, which ends with the test.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { PATIENTLY } from './fleet.ts';
import { scratchFolder } from './scratch-device.ts';

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as { port: number };
  await new Promise((resolve) => server.close(resolve));
  return port;
}

export function isListening(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(port, '127.0.0.1', () => resolve(true)).on('error', () => resolve(false));
    socket.end();
  });
}

/** `config` follows the `listener` line. Unless it says otherwise, a restart forgets every retained message. */
export async function startMosquitto(config = 'allow_anonymous true') {
  const port = await freePort();
  const { root } = scratchFolder({
    'mosquitto.conf': `user ${userInfo().username}\nlistener ${port} 127.0.0.1\n${config}\n`,
  });
  let child: ReturnType<typeof spawn>;
  const broker = {
    port,
    url: `mqtt://127.0.0.1:${port}`,
    async start() {
      const env = { PATH: `${process.env.PATH}:/usr/sbin` };
      child = spawn('mosquitto', ['-c', join(root, 'mosquitto.conf')], { env, stdio: 'ignore' });
      await expect.poll(() => isListening(port), PATIENTLY).toBe(true);
    },
    async stop(signal: NodeJS.Signals = 'SIGKILL') {
      if (child.kill(signal)) await once(child, 'exit');
    },
  };
  onTestFinished(() => broker.stop());
  await broker.start();
  return broker;
}

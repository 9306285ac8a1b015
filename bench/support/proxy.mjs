// A TCP relay that counts its bytes, and can be slow or cut.
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

export class LinkProxy {
  /** TCP payload, both ways. */
  bytes = 0;
  /** What it adds to a round trip. */
  delayMs = 0;
  /** The longest chain of messages in which each left after the one before had arrived. Two make a round trip. */
  flights = 0;
  #sockets = new Set();

  static async to(port, { host = '127.0.0.1', from = '127.0.0.1' } = {}) {
    const proxy = new LinkProxy();
    const server = createServer({ noDelay: true }, (near) => {
      const far = connect({ host, port, noDelay: true });
      const heard = new Map();
      proxy.#forward(near, far, heard);
      proxy.#forward(far, near, heard);
    });
    await once(server.listen(0, from).unref(), 'listening');
    proxy.port = server.address().port;
    return proxy;
  }

  async bytesDuring(work) {
    const before = this.bytes;
    await work();
    return this.bytes - before;
  }

  cut() {
    for (const socket of this.#sockets) socket.destroy();
  }

  /** `heard` has the longest chain that has reached each end. */
  #forward(from, to, heard) {
    this.#sockets.add(from);
    let written;
    from.on('data', (chunk) => {
      this.bytes += chunk.length;
      const flights = (heard.get(from) ?? 0) + 1;
      const deliver = () => {
        heard.set(to, flights);
        this.flights = Math.max(this.flights, flights);
        to.write(chunk);
      };
      // In order, also when the delay shrinks.
      written = Promise.all([written, this.delayMs > 0 && sleep(this.delayMs / 2)]).then(deliver);
    });
    from.on('error', () => from.destroy());
    from.on('close', () => {
      this.#sockets.delete(from);
      to.destroy();
    });
  }
}

/** Below those that Linux gives to outgoing connections, one of which could take it while a master restarts. */
export async function freePort() {
  const port = randomInt(20_000, 30_000);
  const server = createServer().listen(port, '127.0.0.1');
  try {
    await once(server, 'listening');
  } catch (error) {
    if (error.code !== 'EADDRINUSE') throw error;
    return freePort();
  }
  await once(server.close(), 'close');
  return port;
}

// A master, Mosquitto, an MQTT tool and four devices, each on a host of its own, and the record of what befell them.
import { appendFileSync, mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir, uptime } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pinchCommand } from '../../bench/support/fleet.mjs';
import { LinkProxy } from '../../bench/support/proxy.mjs';
import { Host, ROUTER, shell, startRouter } from './host.mjs';

const PATIENCE_S = 240;
const [MASTER_PORT, BROKER_PORT] = [8883, 1883];

/** In seconds. Commands read the same clock from /proc/uptime, which libfaketime leaves alone. */
export const now = uptime;

export class World {
  scratch = mkdtempSync(join(tmpdir(), 'pinch-chaos-'));
  problems = [];
  counts = {};
  /** `{ host, kind, from, to }`: it may have lost what it learnt, or was doing, in that time. */
  losses = [];
  /** Mends for the connections that the fleet must do without. */
  afterChecks = [];

  static async start(masterSettings = {}) {
    const world = new World();
    await startRouter();
    let number = 0;
    const host = (name, onCrash = (text) => world.problem(text)) => Host.create(world.scratch, name, ++number, onCrash);
    world.master = await host('master');
    world.broker = await host('broker');
    // mosquitto_sub gives up on some errors.
    world.subscriber = await host('subscriber', null);
    world.devices = await Promise.all(['direct', 'slow', 'outside', 'slow-outside'].map((name) => host(name)));
    world.#startBroker();
    await world.#startMaster(masterSettings);
    await world.#startDevices();
    await world.#startSubscriber();
    return world;
  }

  async close({ keep }) {
    const hosts = [this.master, this.broker, this.subscriber, ...this.devices];
    await Promise.all(hosts.map((host) => host.killEverything()));
    if (keep) await shell(`cd ${this.scratch}; tar -cf disks.tar ${hosts.map(({ name }) => name).join(' ')}`);
    else await shell(`umount ${hosts.map(({ disk }) => disk).join(' ')}; rm -r ${this.scratch}`);
  }

  path(...names) {
    return join(this.scratch, ...names);
  }

  write(name, content) {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), content);
    return this.path(name);
  }

  /** With the time as the daemons' logs have it, unless their clocks are off. */
  note(text) {
    appendFileSync(this.path('events.log'), `${Date.now()} ${now().toFixed(2)} ${text}\n`);
  }

  count(what) {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  problem(text) {
    if (this.problems.includes(text)) return;
    this.problems.push(text);
    this.note(`PROBLEM ${text}`);
    console.error(`PROBLEM ${text}`);
  }

  lost(host, kinds, from, to) {
    return this.losses.some(
      (loss) => loss.host === host && kinds.includes(loss.kind) && loss.from <= to && from <= loss.to,
    );
  }

  /** Gives the replies of the request API, as many as came before the daemon ended or died. */
  request(request, socketFile = join(this.master.disk, 'run/pinch/master.sock')) {
    return new Promise((resolve) => {
      let text = '';
      const socket = connect(socketFile).setEncoding('utf8');
      socket.on('data', (chunk) => {
        text += chunk;
      });
      socket.on('error', () => {}).setTimeout(PATIENCE_S * 1000, () => socket.destroy());
      socket.on('close', () => resolve(text.split('\n').slice(0, -1).map(JSON.parse)));
      socket.write(`${JSON.stringify(request)}\n`);
    });
  }

  /** Gives what a function of the master returned, if it did. */
  async call(fun, kwarg = {}) {
    const data = (await this.request({ fun, kwarg })).find(({ type }) => type === 'done')?.data;
    return data?.$dict ? Object.fromEntries(data.$dict) : data;
  }

  /** `obstacle` says why the wait goes on, or nothing. */
  async until(obstacle) {
    const deadline = now() + PATIENCE_S;
    for (let reason = await obstacle(); reason; reason = await obstacle()) {
      if (now() > deadline) throw new Error(`after ${PATIENCE_S} s, ${reason}`);
      await sleep(300);
    }
  }

  /** It saves its retained messages now and then, so that it comes back from a kill with old ones. */
  #startBroker() {
    const saving = `persistence true\npersistence_location ${this.broker.disk}/\nautosave_interval 20`;
    const config = `user root\nlistener ${BROKER_PORT}\nallow_anonymous true\nset_tcp_nodelay true\n${saving}\n`;
    this.broker.url = `mqtt://${this.broker.address}:${BROKER_PORT}`;
    this.broker.start(['mosquitto', '-c', this.write('mosquitto.conf', config)]);
  }

  #configure(host, role, settings) {
    host.config = dirname(this.write(`etc/${host.name}/${role}`, JSON.stringify({ root_dir: host.disk, ...settings })));
    host.data = join(host.disk, 'var/lib/pinch', role);
    host.start([...pinchCommand(`-${role}`), '-c', host.config]);
  }

  async #startMaster(settings) {
    for (const tree of ['states', 'pillar']) mkdirSync(this.path(tree));
    this.#configure(this.master, 'master', {
      auto_accept: true,
      public_names: [this.master.address],
      broker_url: this.broker.url,
      file_roots: { base: [this.path('states')] },
      pillar_roots: { base: [this.path('pillar')] },
      rollout_silence: 10,
      ...settings,
    });
    await this.until(async () => {
      this.finger = await this.call('key.master_finger');
      return !this.finger && 'the master has not started';
    });
  }

  async #startDevices() {
    for (const device of this.devices) {
      const isOutside = device.name.includes('outside');
      let [host, port] = isOutside ? [this.broker.address, BROKER_PORT] : [this.master.address, MASTER_PORT];
      if (device.name.includes('slow')) {
        device.relay = await LinkProxy.to(port, { host, from: ROUTER });
        [host, port] = [ROUTER, device.relay.port];
      }
      this.#configure(device, 'minion', {
        ...(isOutside ? { broker_url: `mqtt://${host}:${port}` } : { master: host, master_port: port }),
        id: device.name,
        master_finger: this.finger,
        keepalive: 3,
        grains: { disk: device.disk },
      });
    }
    await this.until(
      async () => (await this.call('manage.up')).length < this.devices.length && 'not all have enrolled',
    );
    const keys = await this.call('key.list');
    for (const device of this.devices) device.key = keys.find(({ id }) => id === device.name).fingerprint;
  }

  async #startSubscriber() {
    const { host, port, cafile, username, password } = await this.call('user.add', { name: 'watcher' });
    const login = ['-h', host, '-p', String(port), '--cafile', cafile, '-u', username, '-P', password];
    this.subscriber.start(['mosquitto_sub', ...login, '-t', 'pinch/#', '-F', '%t']);
  }
}

// Random renames against a model, while the master and the minions are killed and links are cut.
// PINCH_HISTORIES sets how many histories run, and PINCH_FIRST_SEED where they start.
import { EventEmitter, once } from 'node:events';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import { afterAll, expect, test, vi } from 'vitest';
import { DeviceParty, MasterParty, shareKeys, write } from './world.ts';

const HISTORIES = Number(process.env.PINCH_HISTORIES ?? 12);
const FIRST_SEED = Number(process.env.PINCH_FIRST_SEED ?? 1);
const NAMES = ['a', 'b', 'c', 'd', 'e'];
const DEVICES = 3;
const PATIENTLY = { timeout: 120_000, interval: 200 };

vi.mock('../../minion/grains/core.ts', () => ({ coreGrains: () => new Map() }));

// A kill here loses no write that was made, so there is no point in waiting for a disk.
const scratch = mkdtempSync(join(existsSync('/dev/shm') ? '/dev/shm' : tmpdir(), 'pinch-model-'));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));
write(`${scratch}/states/top.sls`, 'base: {}');
write(`${scratch}/pillar/top.sls`, "base: {'*': [secret]}");
write(`${scratch}/pillar/secret.sls`, 'name: {{ grains.id }}\nowner: {{ grains.owner }}');

const upTo = (most: number) => fc.noBias(fc.nat(most));
const step = fc.noBias(
  fc.record({
    act: fc.constantFrom('rename', 'rename', 'rename', 'rename during a run', 'publish', 'command', 'states'),
    /** The first few are the devices' new names, which makes for chains, swaps and reuse. */
    names: fc.shuffledSubarray(NAMES, { minLength: NAMES.length }),
    fault: fc.constantFrom('none', 'none', 'cut', 'cut', 'kill minion', 'kill minion', 'kill master', 'tear commit'),
    device: upTo(DEVICES - 1),
    count: upTo(DEVICES - 1),
    fuse: upTo(7),
    pauseMs: fc.constantFrom(0, 0, 2, 10, 40, 150, 450),
    workMs: fc.constantFrom(0, 0, 5, 60),
    revive: fc.boolean(),
  }),
);

class History {
  /** By device. */
  names = NAMES.slice(0, DEVICES);
  readonly held = this.names.map((name) => new Set([name]));
  readonly lastHolder = new Map(this.names.map((name, index) => [name, index]));
  readonly jobs = new Map<string, { device: number; jid?: string }>();
  readonly master: MasterParty;
  readonly devices: DeviceParty[] = [];
  keys: string[] = [];

  constructor(private readonly folder: string) {
    this.master = new MasterParty(join(folder, 'master'), scratch);
  }

  async enrol() {
    shareKeys(`${scratch}/keys.json`, this.master);
    await this.master.start();
    shareKeys(`${scratch}/keys.json`, this.master);
    for (const [index, name] of this.names.entries()) {
      const replies = await this.master.ask({ fun: 'enrol.config', kwarg: { names: name, grains: { owner: index } } });
      const trust = replies.at(-1).data.match(/^(?:master_finger|enrol_token):.*$/gm);
      this.devices.push(new DeviceParty(join(this.folder, name), this.master, [`id: ${name}`, ...trust].join('\n')));
    }
    await this.revive();
    this.keys = this.devices.map(({ process }) => process.identity.keys.fingerprint);
    await vi.waitFor(() => expect(this.master.process.store.devices.accepted()).toHaveLength(DEVICES), {
      ...PATIENTLY,
      interval: 10,
    });
    await this.publish();
  }

  async take({ act, names, fault, device, count, fuse, pauseMs, workMs, revive }) {
    const party = this.devices[device];
    party.work = () => sleep(workMs);
    if (fault === 'cut') party.traffic.set(fuse + 1, () => party.cut());
    if (fault === 'kill minion') party.traffic.set(fuse + 1, () => party.kill());
    if (fault === 'kill master') party.traffic.set(fuse + 1, () => this.master.kill());
    if (fault === 'tear commit') this.master.commits.set(fuse + 1, () => this.master.kill());

    if (act === 'publish') await this.publish();
    else if (act === 'rename') await this.rename(device, count + 1, names);
    else if (act === 'command') await this.order('cmd.run', device);
    else if (act === 'states') await this.order('state.apply', device);
    else {
      const gate = new EventEmitter();
      party.work = () => {
        gate.emit('reached');
        return once(gate, 'open');
      };
      const started = once(gate, 'reached');
      await this.order('state.apply', device);
      await Promise.race([started, sleep(500)]);
      await this.rename(device, count + 1, names);
      party.work = () => sleep(workMs);
      gate.emit('open');
    }
    await sleep(pauseMs);
    if (revive) await this.revive();
  }

  publish() {
    return this.master.ask({ fun: 'state.apply', tgt: '*', async: true });
  }

  async order(fun: string, device: number) {
    const [label, job] = [`job${this.jobs.size}`, { device, jid: undefined }];
    this.jobs.set(label, job);
    const replies = await this.master.ask({ fun, tgt: this.names[device], arg: [label], ttl: '1h', async: true });
    job.jid = replies?.[0].jid;
  }

  /** A rename that was confirmed has happened; one that the master died in has happened wholly or not at all. */
  async rename(first: number, count: number, wanted: string[]) {
    const moving = Array.from({ length: count }, (_, offset) => (first + offset) % DEVICES);
    const free = wanted.filter((name) => !this.names.includes(name) || moving.includes(this.names.indexOf(name)));
    const after = this.names.map((name, index) => free[moving.indexOf(index)] ?? name);
    const pairs = moving.map((index) => [this.names[index], after[index]]);
    const confirmed = await this.master.ask({ fun: 'key.rename', kwarg: { pairs } });
    const { store } = await this.master.start();
    const stored = this.keys.map((key) => store.devices.byKey(key).id);
    expect(confirmed ? [after] : [this.names, after]).toContainEqual(stored);
    this.names = stored;
    for (const [index, name] of stored.entries()) {
      this.held[index].add(name);
      this.lastHolder.set(name, index);
    }
  }

  async revive() {
    await this.master.start();
    for (const device of this.devices) await device.start();
  }

  async settle() {
    for (const fuse of [this.master.commits, ...this.devices.map(({ traffic }) => traffic)]) fuse.set(0, () => {});
    await this.revive();
    const { store, desired } = this.master.process;
    await vi.waitFor(async () => {
      // The wait before an interrupted run is tried again is skipped.
      store.run('UPDATE desired SET retryAt = 0 WHERE retryAt IS NOT NULL');
      desired.wake();
      expect(store.jobs.openRuns()).toEqual([]);
      this.checkConverged();
      await this.checkRetained();
    }, PATIENTLY);
  }

  checkConverged() {
    const publication = this.master.process.store.publications.newestId();
    for (const [index, { process, finished }] of this.devices.entries()) {
      const id = this.names[index];
      expect(process.link.isUp && process.identity.id).toBe(id);
      const applied = finished.findLast((task) => task.publication !== undefined);
      expect(applied).toMatchObject({ id, publication, inputs: { pillar: { name: id, owner: index } } });
    }
  }

  async checkRetained() {
    const expected = {};
    for (const [name, index] of this.lastHolder) {
      const [id, key] = [this.names[index], this.keys[index]];
      const own = { status: { state: 'online' }, grains: { id, key }, result: { id, key }, desired: { id } };
      const leaves = Object.entries(name === id ? own : { moved: { to: id } });
      for (const [leaf, fields] of leaves) expected[`pinch/minion/${name}/${leaf}`] = expect.objectContaining(fields);
    }
    expect(await this.master.retained()).toEqual(expected);
  }

  checkRecord() {
    for (const [index, { started, received, errors }] of this.devices.entries()) {
      const jids = started.map(({ jid }) => jid);
      expect(jids).toEqual([...new Set(jids)]);
      for (const { id, pillar } of [...received, ...started.flatMap(({ inputs }) => inputs ?? [])]) {
        expect(this.held[index]).toContain(id);
        expect(pillar).toEqual({ name: id, owner: index });
      }
      expect(errors).toEqual([]);
    }
    for (const [label, { device, jid }] of this.jobs) {
      const ranOn = this.devices.flatMap(({ started }, index) =>
        started.filter(({ arg }) => arg[0] === label).map(() => index),
      );
      const outcome = jid && this.master.process.store.jobs.run(jid, this.keys[device]).outcome;
      if (jid) expect(['succeeded', 'interrupted'], label).toContain(outcome);
      expect(outcome === 'succeeded' ? [[device]] : [[], [device]], label).toContainEqual(ranOn);
    }
    expect(this.master.errors).toEqual([]);
  }

  async end() {
    for (const party of [...this.devices, this.master]) await party.end();
    rmSync(this.folder, { recursive: true, force: true });
  }
}

const seeds = Array.from({ length: HISTORIES }, (_, index) => FIRST_SEED + index);

test.concurrent.each(seeds)('history %i converges', { timeout: 600_000 }, async (seed) => {
  const history = new History(join(scratch, String(seed)));
  try {
    await history.enrol();
    for (const each of await fc.sample(step, { seed, numRuns: 10 })) await history.take(each);
    await history.settle();
    history.checkRecord();
  } finally {
    await history.end();
  }
});

// What an operator asks of the fleet, and a record of what the master answered.
import { join } from 'node:path';
import { command, writeTree } from './tree.mjs';
import { now } from './world.mjs';

const NAMES = ['ash', 'beech', 'cedar', 'elm', 'fir', 'hazel'];

export class Operator {
  /** `{ version, staged, asked, jid }`. Without a jid the master did not answer, and may or may not have it. */
  publications = [];
  /** `{ token, jid, asked, results }`, with each result as it was first seen, by device. */
  jobs = [];
  /** `{ asked, names }`: by key, what the names were after the last rename. Unknown if it got no answer. */
  naming;
  #tokens = 0;
  #turn = Promise.resolve();

  constructor(world) {
    this.world = world;
  }

  /** Each takes a seeded source of chance. Some are listed more than once, to come more often. */
  actions = [
    () => this.publish(),
    (chance) => this.publish({ batch: chance.pick([1, 2]), max_fail: chance.pick([0, 4]), batch_wait: 0.5 }),
    (chance) => this.#runCommand(chance, {}),
    (chance) => this.#runCommand(chance, { ttl: '30d' }),
    (chance) => this.#runCommand(chance, { ttl: '30d' }),
    (chance) => this.#runCommand(chance, { ttl: '30d', batch: 2, max_fail: 4 }),
    (chance) => this.#rename(chance),
    (chance) => this.#applyLocally(chance.pick(this.world.devices)),
  ];

  publish(staging) {
    return this.#inTurn(async () => {
      const publication = { version: this.publications.length + 1, staged: Boolean(staging), asked: now() };
      this.publications.push(publication);
      writeTree(this.world, publication.version);
      publication.jid = await this.#start(staging ? 'rollouts' : 'publications', { fun: 'state.apply', ...staging });
      this.world.note(`  version ${publication.version}`);
    });
  }

  /** The devices by their present names, if the master answers. */
  async devicesByName() {
    const keys = await this.world.call('key.list');
    return (
      keys &&
      new Map(keys.map(({ id, fingerprint }) => [id, this.world.devices.find(({ key }) => key === fingerprint)]))
    );
  }

  /** Gives a job's results by device, if the master answers and knows it. */
  resultsOf({ jid }) {
    // No rename may come between the two questions.
    return this.#inTurn(async () => {
      const [started, daemon] = [now(), this.world.master.daemon];
      const [devices, job] = await Promise.all([this.devicesByName(), this.world.call('jobs.list_job', { jid })]);
      if (!devices || !job || daemon !== this.world.master.daemon) return undefined;
      const byDevice = Object.entries(job.Result).map(([id, result]) => [devices.get(id), result.return]);
      return { started, byDevice: new Map(byDevice) };
    });
  }

  /** Notes the results that the master shows by now. */
  async lookAtJobs() {
    for (const job of this.jobs.filter(({ results }) => results.size < this.world.devices.length).slice(-8)) {
      for (const [device, returned] of (await this.resultsOf(job))?.byDevice ?? [])
        if (!job.results.has(device)) job.results.set(device, { returned, seen: now() });
    }
  }

  async #runCommand(chance, options) {
    const [token, asked] = [`job-${++this.#tokens}`, now()];
    const arg = [command(this.world, token, chance.pick([0, 0.3, 1]))];
    const jid = await this.#start('jobs', { fun: 'cmd.run', arg, ...options });
    this.world.note(`  ${token}`);
    if (jid) this.jobs.push({ token, jid, asked, waits: 'ttl' in options, results: new Map() });
  }

  async #start(kind, request) {
    const replies = await this.world.request({ tgt: '*', async: true, ...request });
    const jid = replies.find(({ type }) => type === 'job')?.jid;
    this.world.note(`${kind}: ${jid ?? JSON.stringify(replies)}`);
    if (jid) this.world.count(kind);
    return jid;
  }

  /** A name that is taken makes it a swap. */
  #rename(chance) {
    const [device, to] = [chance.pick(this.world.devices), chance.pick(NAMES)];
    return this.#inTurn(async () => {
      const asked = now();
      const devices = await this.devicesByName();
      const from = devices && [...devices].find(([, each]) => each === device)[0];
      if (!from || from === to) return;
      const pairs = [[from, to], ...(devices.has(to) ? [[to, from]] : [])];
      const isDone = await this.world.call('key.rename', { pairs });
      const names = new Map([...devices].map(([id, each]) => [each, Object.fromEntries(pairs)[id] ?? id]));
      this.naming = isDone && { asked, names };
      this.world.note(`renames: ${JSON.stringify(pairs)} ${isDone ? 'done' : 'not answered'}`);
      if (isDone) this.world.count('renames');
    });
  }

  /** As `pinch-call state.apply` does. */
  async #applyLocally(device) {
    this.world.note(`local run on ${device.name}`);
    const replies = await this.world.request({ fun: 'state.apply' }, join(device.disk, 'run/pinch/minion.sock'));
    if (replies.some(({ type }) => type === 'result')) this.world.count('local runs');
  }

  #inTurn(work) {
    this.#turn = this.#turn.then(work);
    return this.#turn;
  }
}

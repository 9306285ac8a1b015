// A master and unprivileged minions on loopback, with all their files below one temporary folder.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

const DIST = fileURLToPath(new URL('../dist', import.meta.url));
const NOBODY = 65534;
const minionUser = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};

export class ScratchFleet {
  root = fs.mkdtempSync(join(tmpdir(), 'pinch-demo-'));
  /** The lines that the master prints for a minion's config. */
  greeting = '';
  #daemons = new Map();
  #cleanUps = [];

  constructor(example) {
    fs.chmodSync(this.root, 0o755);
    fs.cpSync(example, this.root, { recursive: true });
    // The checkout may be closed to the minions' user.
    fs.cpSync(DIST, this.path('dist'), {
      recursive: true,
      filter: (path) => !/pinch-master|types/.test(path.slice(DIST.length)),
    });
    for (const name of ['pinch', 'pinch-key', 'pinch-run']) {
      const script = `#!/bin/sh\nexec '${process.execPath}' '${this.root}/dist/${name}.js' -c '${this.root}' "$@"\n`;
      this.write(`bin/${name}`, script, 0o755);
    }
  }

  path(name) {
    return join(this.root, name);
  }

  write(name, text, mode) {
    fs.mkdirSync(dirname(this.path(name)), { recursive: true });
    fs.writeFileSync(this.path(name), text, { mode });
  }

  say(text) {
    console.log(`\n# ${text}`);
  }

  /** Shows a command line, and runs it in the folder. */
  show(line, expectedStatus = 0) {
    console.log(`$ ${line}`);
    return this.shell(line, expectedStatus, 'inherit');
  }

  async shell(line, expectedStatus = 0, output = 'pipe') {
    const env = { ...process.env, PATH: `${this.path('bin')}:${process.env.PATH}` };
    const child = spawn('sh', ['-c', line], { cwd: this.root, env, stdio: ['ignore', output, 'inherit'] });
    const [chunks = [], [status]] = await Promise.all([child.stdout?.toArray(), once(child, 'close')]);
    if (status !== expectedStatus) throw new Error(`'${line}' ended with status ${status}`);
    return chunks.join('');
  }

  async until(what, holds) {
    for (let tries = 0; !(await holds()); tries += 1) {
      if (tries === 300) throw new Error(`Gave up waiting until ${what}.\n${this.#logs()}`);
      await sleep(100);
    }
  }

  untilExists(name) {
    return this.until(`${name} exists`, () => fs.existsSync(this.path(name)));
  }

  async startMaster() {
    this.write('master.d/scratch.conf', `root_dir: ${this.path('master-data')}\ninterface: 127.0.0.1\nport: 0\n`);
    const master = this.#launch('master', [join(DIST, 'pinch-master.js'), '-c', this.root], { cwd: this.root });
    master.stdout.on('data', (text) => {
      this.greeting += text;
    });
    await this.until('the master is ready', () => this.greeting.includes('master_finger'));
  }

  /** `devices` maps each ID to further lines of its config. They end up waiting to be accepted. */
  async addDevices(devices) {
    for (const [id, config] of Object.entries(devices)) {
      this.write(
        `devices/${id}/minion`,
        `${this.greeting}id: ${id}\nroot_dir: ${this.path(`devices/${id}`)}\n${config}\n`,
      );
      if (minionUser.uid) fs.chownSync(this.path(`devices/${id}`), NOBODY, NOBODY);
      this.switchOn(id);
    }
    await this.until('the devices ask to be accepted', async () => {
      const listed = Object.values(JSON.parse(await this.shell('pinch-key -L --out=json'))).flat();
      return Object.keys(devices).every((id) => listed.includes(id));
    });
  }

  switchOn(id) {
    const folder = this.path(`devices/${id}`);
    this.#launch(id, [this.path('dist/pinch-minion.js'), '-c', folder], {
      cwd: folder,
      env: { ...process.env, HOME: folder },
      ...minionUser,
    });
  }

  async switchOff(name) {
    const child = this.#daemons.get(name);
    this.#daemons.delete(name);
    if (child.kill()) await once(child, 'exit');
  }

  onRemove(cleanUp) {
    this.#cleanUps.push(cleanUp);
  }

  async remove() {
    await Promise.all([...this.#daemons.keys()].map((name) => this.switchOff(name)));
    await Promise.all(this.#cleanUps.map((cleanUp) => cleanUp()));
    fs.rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }

  #launch(name, args, options) {
    const log = fs.openSync(this.path(`${name}.log`), 'a');
    const child = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', log], ...options });
    child.on('error', (error) => console.error(`Cannot start ${name}: ${error.message}`));
    this.#daemons.set(name, child);
    return child;
  }

  #logs() {
    return [...this.#daemons.keys()].map((name) => fs.readFileSync(this.path(`${name}.log`), 'utf8')).join('');
  }
}

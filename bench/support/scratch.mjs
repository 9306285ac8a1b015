// A temporary folder, and the processes that are ended before it is removed.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { family } from './processes.mjs';

export const PROJECT = fileURLToPath(new URL('../..', import.meta.url));

export class Scratch {
  #children = new Set();

  constructor(parent) {
    this.root = mkdtempSync(join(parent, 'pinch-bench-'));
  }

  static async during(work, parent = tmpdir()) {
    const scratch = new Scratch(parent);
    const remove = () => scratch.#remove();
    const leave = () => process.exit(130);
    process.prependListener('exit', remove).on('SIGINT', leave).on('SIGTERM', leave);
    try {
      return await work(scratch);
    } finally {
      process.off('exit', remove).off('SIGINT', leave).off('SIGTERM', leave);
      remove();
    }
  }

  path(...names) {
    return join(this.root, ...names);
  }

  write(name, content) {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), content);
    return this.path(name);
  }

  /** Writes `states` and `pillar`, with ten states for each app. */
  writeTree(apps = 20) {
    execFileSync(process.execPath, [join(PROJECT, 'bench/make-tree.mjs'), this.root, String(apps)]);
  }

  /** Starts a daemon. Its complaints go to NAME.log. */
  launch(name, [file, ...args], ...moreStreams) {
    const log = openSync(this.path(`${name}.log`), 'a');
    const child = spawn(file, args, { stdio: ['ignore', 'pipe', log, ...moreStreams] });
    this.#children.add(child);
    return child.on('exit', () => this.#children.delete(child));
  }

  async stop(child) {
    if (!this.#children.has(child)) return;
    kill(child);
    await once(child, 'exit');
  }

  #remove() {
    for (const child of this.#children) kill(child);
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}

function kill(child) {
  for (const pid of family(child.pid)) {
    try {
      process.kill(pid, 'SIGKILL');
    } catch {
      // It has ended with its parent.
    }
  }
}

// Running commands, and what Linux knows of a process and its descendants.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

/** Resolves with the whole command's time and its output. It must succeed. */
export async function run([file, ...args]) {
  const start = performance.now();
  const child = spawn(file, args, { stdio: ['ignore', 'pipe', 'pipe'] });
  const [out, err, [status]] = await Promise.all([
    child.stdout.toArray(),
    child.stderr.toArray(),
    once(child, 'close'),
  ]);
  const seconds = (performance.now() - start) / 1000;
  const stdout = Buffer.concat(out).toString();
  if (status === 0) return { seconds, stdout };
  throw new Error(`${[file, ...args].join(' ')} ended with ${status}\n${err.join('')}${stdout.slice(0, 2000)}`);
}

export async function timed(work) {
  const start = performance.now();
  const result = await work();
  return { result, seconds: (performance.now() - start) / 1000 };
}

/** The median of the `seconds` that `work` resolves with. */
export async function median(count, work) {
  const times = [];
  while (times.length < count) times.push((await work()).seconds);
  return times.sort((a, b) => a - b)[count >> 1];
}

export async function until(what, holds, everyMs = 100) {
  const deadline = performance.now() + 600_000;
  while (!(await holds())) {
    if (performance.now() > deadline) throw new Error(`gave up waiting until ${what}`);
    await sleep(everyMs);
  }
}

export function family(pid) {
  const parents = readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .map((name) => [Number(name), Number(statOf(name)[1])]);
  const members = [pid];
  for (const member of members) members.push(...parents.filter(([, of]) => of === member).map(([child]) => child));
  return members;
}

/** In MiB. `field` is one of smaps_rollup's, such as Pss or Pss_Anon. */
export function memory(pid, field) {
  return total(family(pid), 'smaps_rollup', field) / 1024;
}

/** In MiB, of the one process. */
export function peakMemory(pid) {
  return total([pid], 'status', 'VmHWM') / 1024;
}

/** In MiB: what the one process holds that is no file. */
export function ownMemory(pid) {
  return total([pid], 'status', 'RssAnon') / 1024;
}

/** The bytes that it has changed in files. */
export function written(pid) {
  return total(family(pid), 'io', 'write_bytes');
}

/** Of the one process, with its threads. */
export function cpuSeconds(pid) {
  const [user, system] = statOf(pid).slice(11);
  return (Number(user) + Number(system)) / 100;
}

function total(pids, file, field) {
  const pattern = new RegExp(`^${field}:\\s*(\\d+)`, 'm');
  return pids.reduce((sum, pid) => sum + Number(pattern.exec(readProc(pid, file))?.[1] ?? 0), 0);
}

/** The fields after the command's name. */
function statOf(pid) {
  return readProc(pid, 'stat').split(') ').at(-1).split(' ');
}

function readProc(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

// The processes around the minion: a worker that an earlier one started, and systemd.
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import type { Entry } from './journal.ts';

const SYSTEMCTL_TIMEOUT_MS = 120_000;

export function bootId(): string {
  return readProc('sys/kernel/random/boot_id').trim();
}

/** When a live process started, which tells it from a later one with the same ID. */
export function startOf(pid: number): string {
  const [state, ...fields] = readProc(`${pid}/stat`)
    .replace(/^.*\) /s, '')
    .split(' ');
  return state === 'Z' ? '' : (fields[18] ?? '');
}

export function isStillRunning({ boot, worker }: Entry): boolean {
  return worker !== undefined && worker.started !== '' && boot === bootId() && startOf(worker.pid) === worker.started;
}

/** A worker leads its own process group, which holds the job's commands. */
export function killWorker(pid: number): void {
  try {
    process.kill(-pid, 'SIGKILL');
  } catch {
    // It has ended by itself.
  }
}

export async function systemctl(...args: string[]): Promise<string> {
  return (await promisify(execFile)('systemctl', args, { timeout: SYSTEMCTL_TIMEOUT_MS })).stdout;
}

function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, 'utf8');
  } catch {
    return '';
  }
}

// The processes around the minion: a worker that an earlier one started, and systemd.
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { endJob } from '../../states/system/process-tree.ts';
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

/** With all that it started. */
export function killJob(entry: Entry): void {
  if (entry.worker && isStillRunning(entry)) endJob(entry.worker.pid, entry.jid);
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

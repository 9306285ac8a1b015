// Ends everything that a command started. A process group would be simpler, but the job's group is taken:
// so the command carries a mark in its environment, which even orphans keep.
import { readdirSync, readFileSync } from 'node:fs';

/** The name of an environment variable that no other command has. */
export function newMark(): string {
  return `PINCH_COMMAND_${process.pid}_${process.hrtime.bigint()}`;
}

/** Kills the marked processes and their descendants. All are stopped first, so that none forks unseen. */
export function endMarkedProcesses(mark: string): void {
  const stopped = new Set<number>();
  let known: number;
  do {
    known = stopped.size;
    for (const pid of processIds()) {
      if (stopped.has(pid) || !(stopped.has(parentOf(pid)) || readProcess(pid, 'environ').includes(`${mark}=`)))
        continue;
      signal(pid, 'SIGSTOP');
      stopped.add(pid);
    }
  } while (stopped.size > known);
  for (const pid of stopped) signal(pid, 'SIGKILL');
}

export function processIds(): number[] {
  return readdirSync('/proc').map(Number).filter(Number.isInteger);
}

/** One of a process's files in /proc; empty if the process has gone or is not ours to read. */
export function readProcess(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

function parentOf(pid: number): number {
  return Number(/^PPid:\s*(\d+)/m.exec(readProcess(pid, 'status'))?.[1]);
}

function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {
    // It has ended by itself.
  }
}

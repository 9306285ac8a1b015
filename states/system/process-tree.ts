// Ends everything that a command or a job started. A process group would be simpler, but a worker's jobs share one
// and a process can leave it: so each carries a mark in its environment, which even orphans keep.
import { readdirSync, readFileSync } from 'node:fs';

/** The environment variable that holds the job's ID. */
export const JOB_MARK = 'PINCH_JID';

/** The name of an environment variable that no other command has. */
export function newMark(): string {
  return `PINCH_COMMAND_${process.pid}_${process.hrtime.bigint()}`;
}

export function endMarkedProcesses(mark: string): void {
  endProcesses((pid) => readProcess(pid, 'environ').includes(`${mark}=`));
}

/** Ends a job's worker and all that the job started, but not what the worker's earlier jobs left running. */
export function endJob(worker: number, jid: string): void {
  signal(worker, 'SIGKILL');
  endProcesses((pid) => {
    const mark = readProcess(pid, 'environ')
      .split('\0')
      .find((variable) => variable.startsWith(`${JOB_MARK}=`));
    return mark ? mark === `${JOB_MARK}=${jid}` : groupOf(pid) === worker;
  });
}

/** Kills the chosen processes and their descendants. All are stopped first, so that none forks unseen. */
function endProcesses(isChosen: (pid: number) => boolean): void {
  const stopped = new Set<number>();
  let known: number;
  do {
    known = stopped.size;
    for (const pid of processIds()) {
      if (pid === process.pid || stopped.has(pid) || !(stopped.has(parentOf(pid)) || isChosen(pid))) continue;
      signal(pid, 'SIGSTOP');
      stopped.add(pid);
    }
  } while (stopped.size > known);
  for (const pid of stopped) signal(pid, 'SIGKILL');
}

function processIds(): number[] {
  return readdirSync('/proc').map(Number).filter(Number.isInteger);
}

/** One of a process's files in /proc; empty if the process has gone or is not ours to read. */
function readProcess(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

function parentOf(pid: number): number {
  return Number(/^PPid:\s*(\d+)/m.exec(readProcess(pid, 'status'))?.[1]);
}

function groupOf(pid: number): number {
  return Number(/^.*\) \S+ \d+ (\d+)/s.exec(readProcess(pid, 'stat'))?.[1]);
}

function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {
    // It has ended by itself.
  }
}

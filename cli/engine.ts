// V8's defaults suit a busy server. Call these after the imports: Node's own modules load slowly once a flag has changed.
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/** A device may have an older one, with other flags. */
const V8 = Number.parseInt(process.versions.v8, 10);
const IDLE_CHECK = { everyMs: 4000, busyMs: 15 };

/** A job ends before most optimised code has paid for its compilation, so only the hottest is optimised. */
export function tuneForShortJobs(): void {
  // Later versions have a quick compiler for the rest.
  if (V8 < 12) setFlagsFromString('--interrupt-budget=1500000');
}

/** A small buffer that is kept, such as a retained message, keeps the whole pool from which it was cut. */
function stopPoolingBuffers(): void {
  Buffer.poolSize = 0;
}

/** Most of a master's heap lives as long as its devices' connections, and V8 would let it grow to four times that. */
export function tuneForManyConnections(): void {
  stopPoolingBuffers();
  setFlagsFromString('--heap-growing-percent=20');
  shrinkWhenIdle();
}

/** The minion only passes messages on, and what it has once taken of memory it would keep for minutes. */
export function tuneForSmallMemory(): void {
  stopPoolingBuffers();
  setFlagsFromString('--no-opt');
  setFlagsFromString('--no-sparkplug');
  if (V8 >= 12) setFlagsFromString('--no-maglev');
  setFlagsFromString('--optimize-for-size');
  setFlagsFromString('--semi-space-growth-factor=1');
  shrinkWhenIdle();
}

/** An idle thread allocates too little for V8 to collect by itself, so it would stay as large as its last work made it. */
export function shrinkWhenIdle(): void {
  let before = performance.eventLoopUtilization();
  let hasWorked = true;
  setInterval(() => {
    const isIdle = performance.eventLoopUtilization(before).active < IDLE_CHECK.busyMs;
    if (isIdle && hasWorked) {
      setFlagsFromString('--expose-gc');
      runInNewContext("gc({ type: 'major', execution: 'sync', flavor: 'last-resort' })");
    }
    hasWorked = !isIdle;
    before = performance.eventLoopUtilization();
  }, IDLE_CHECK.everyMs).unref();
}

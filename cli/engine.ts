// V8's defaults suit a busy server. Call these after the imports: Node's own modules load slowly once a flag has changed.
import { setFlagsFromString } from 'node:v8';

/** A job ends before most optimised code has paid for its compilation, so only the hottest is optimised. */
export function tuneForShortJobs(): void {
  // From V8 12 on, the flag is gone.
  if (Number.parseInt(process.versions.v8, 10) < 12) setFlagsFromString('--interrupt-budget=1500000');
}

/** A small buffer that is kept, such as a retained message, keeps the whole pool from which it was cut. */
function stopPoolingBuffers(): void {
  Buffer.poolSize = 0;
}

/** Most of a master's heap lives as long as its devices' connections, and V8 would let it grow to four times that. */
export function tuneForManyConnections(): void {
  stopPoolingBuffers();
  setFlagsFromString('--heap-growing-percent=30');
}

/** The minion only passes messages on, and what it has once taken of memory it would keep for minutes. */
export function tuneForSmallMemory(): void {
  stopPoolingBuffers();
  setFlagsFromString('--no-opt');
  setFlagsFromString('--optimize-for-size');
  setFlagsFromString('--semi-space-growth-factor=1');
}

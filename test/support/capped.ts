// Runs the commands of a test under a cap on memory, and checks what a process has used.
import { readFileSync } from 'node:fs';
import { expect, onTestFinished, vi } from 'vitest';

/** A process that needs a larger heap dies. */
export function capHeap(mebibytes: number): void {
  vi.stubEnv('NODE_OPTIONS', `--max-old-space-size=${mebibytes}`);
  onTestFinished(() => void vi.unstubAllEnvs());
}

/** Buffers lie outside the heap. */
export function expectPeakBelow(pid: number, mebibytes: number): void {
  const [, peak] = /VmHWM:\s*(\d+) kB/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'));
  expect(Number(peak) / 1024).toBeLessThan(mebibytes);
}

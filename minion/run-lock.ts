// One state run at a time per device, across processes.
import { spawnSync } from 'node:child_process';
import { closeSync, mkdirSync, openSync } from 'node:fs';
import { messageOf, PinchError } from '../states/errors.ts';

const BUSY = 75;

/**
 * Locks a private folder, and returns the function that unlocks it. The lock belongs to our open descriptor,
 * so it outlasts the `flock` program, writes nothing, and ends with this process however that ends.
 */
export function acquireRunLock(folder: string, { wait }: { readonly wait: boolean }): () => void {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const fd = openSync(folder, 'r');
  const { status, error, stderr } = spawnSync('flock', [...(wait ? [] : ['-n']), '-E', String(BUSY), '3'], {
    stdio: ['ignore', 'ignore', 'pipe', fd],
    env: { PATH: `${process.env.PATH}:/usr/bin:/bin` },
  });
  if (status === 0) return () => closeSync(fd);
  closeSync(fd);
  if (status === BUSY) throw new PinchError('another state run is in progress on this device; queue=True waits for it');
  throw new PinchError(`cannot lock ${folder} with flock: ${messageOf(error ?? stderr).trim()}`);
}

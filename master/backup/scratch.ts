import { spawn } from 'node:child_process';
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { temporaryBeside } from '../../states/system/temporary.ts';

/** The folder holds keys, so it goes however this process ends. After a power cut, the next one made there removes it. */
export function inScratchFolder<T>(parent: string, use: (folder: string) => T): T {
  const folder = temporaryBeside(join(parent, 'scratch'));
  // Its input ends when this process dies. A session of its own keeps Ctrl-C from it.
  const remover = spawn('sh', ['-c', 'trap "" TERM; read -r _; rm -rf -- "$0"', folder], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  try {
    mkdirSync(folder, { mode: 0o700 });
    return use(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
    remover.kill('SIGKILL');
  }
}

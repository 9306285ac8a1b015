// Names for what is written beside its final place, and the removal of what a power cut left there.
import { existsSync, lstatSync, readdirSync, rmSync, statfsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';

const TEMPORARY = /^\.pinch-(\d+)-[a-z\d]+\.tmp$/;
/** NFS, CIFS, SMB2 and FUSE, on which the writer may be a process of another machine. */
const SHARED_FILE_SYSTEMS = [0x6969, 0xff534d42, 0xfe534d42, 0x65735546];

const swept = new Set<string>();

/** Hidden, so that programs that read a whole `.d` folder pass it over. */
export function temporaryBeside(path: string): string {
  const folder = dirname(path);
  try {
    sweepOnce(folder);
  } catch {
    // A folder may allow writing and not listing.
  }
  return `${folder}/.pinch-${process.pid}-${Math.random().toString(36).slice(2)}.tmp`;
}

function sweepOnce(folder: string): void {
  const { dev, ino } = statSync(folder);
  if (swept.has(`${dev} ${ino}`)) return;
  swept.add(`${dev} ${ino}`);
  if (SHARED_FILE_SYSTEMS.includes(statfsSync(folder).type >>> 0) || !existsSync('/proc/self')) return;
  for (const name of readdirSync(folder)) {
    const [path, writer] = [`${folder}/${name}`, TEMPORARY.exec(name)?.[1]];
    if (!writer || existsSync(`/proc/${writer}`)) continue;
    // Another user could lead the removal of a folder of theirs astray.
    rmSync(path, { force: true, recursive: lstatSync(path).uid === process.geteuid?.() });
  }
}

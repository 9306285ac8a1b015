import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { writeAtomically } from '../../states/system/atomic.ts';
import { scratchFolder } from '../support/scratch-device.ts';

test('a write removes what a dead process left half written in its folder, and nothing else', () => {
  const dead = spawnSync('true').pid;
  const kept = [`.pinch-${process.ppid}-busy.tmp`, `.pinch-${dead}.tmp`, 'other.tmp'];
  const left = [`.pinch-${dead}-file.tmp`, `.pinch-${dead}-folder.tmp/member`];
  const { root } = scratchFolder(Object.fromEntries([...kept, ...left].map((name) => [name, 'half'])));
  writeAtomically(`${root}/new`, 'whole');
  expect(readdirSync(root).sort()).toEqual([...kept, 'new'].sort());
});

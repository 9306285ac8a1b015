#!/usr/bin/env node
// Times the pillar of many devices on the benchmark tree. Usage: pillar.mjs [DEVICES]
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { bundle, load, SOURCES, storesIn, timed } from './load.mjs';

const count = Number(process.argv[2] ?? 10_000);
const folder = mkdtempSync(join(tmpdir(), 'pinch-bench-'));
try {
  execFileSync(process.execPath, [fileURLToPath(new URL('make-tree.mjs', import.meta.url)), folder]);
  const pinch = load(bundle(folder, ...SOURCES));
  const opts = pinch.unpackDict({
    file_roots: { base: [`${folder}/states`] },
    pillar_roots: { base: [`${folder}/pillar`] },
  });
  const stores = storesIn(folder, pinch);
  const compiler = pinch.openCompiler(opts, stores, pinch.takeSnapshot(opts, stores));
  const { ms } = timed(() => {
    for (let n = 0; n < count; n += 1) {
      const grains = pinch.unpackDict({ id: `pi-${n}`, os_family: 'Debian' });
      const { pillar } = compiler.compile({ id: `pi-${n}`, approved: grains, reported: grains });
      assert.equal(pillar.get('site').get('out'), `${folder}/out/pi-${n}`);
    }
  });
  console.log(`${count} devices in ${ms} ms, ${(ms / count).toFixed(3)} ms each`);
} finally {
  rmSync(folder, { recursive: true, force: true });
}

#!/usr/bin/env node
// Times snapshots of a repository with 100 branches and 5,000 files. Each branch changes five files.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { bundle, load, SOURCES, storesIn, timed } from './load.mjs';

const [BRANCHES, FILES] = [100, 5000];
const folder = mkdtempSync(join(tmpdir(), 'pinch-bench-'));
const repository = join(folder, 'states.git');

function commit(branch, parent, files, note) {
  const changes = files.map((index) => {
    const text = `# ${note}\n${`option_${index} = ${index * 7919}\n`.repeat(40)}`;
    return `M 644 inline app${index % 250}/files/${index}.conf\ndata ${text.length}\n${text}\n`;
  });
  const header = `commit refs/heads/${branch}\ncommitter Bench <bench@example.invalid> 0 +0000\ndata 0\n`;
  return header + (parent ? `from ${parent}\n` : '') + changes.join('');
}

const range = (length) => Array.from({ length }, (_, index) => index);
const push = (input) => execFileSync('git', ['-C', repository, 'fast-import', '--quiet'], { input });

try {
  execFileSync('git', ['init', '--quiet', '--bare', '-b', 'master', repository]);
  const branches = range(BRANCHES - 1).map((n) =>
    commit(
      `ring-${n}`,
      'refs/heads/master',
      range(5).map((k) => (n * 37 + k * 1009) % FILES),
      n,
    ),
  );
  push(commit('master', undefined, range(FILES), 'first') + branches.join(''));

  const pinch = load(bundle(folder, ...SOURCES, 'states/files/snapshot.ts'));
  const opts = pinch.unpackDict({
    fileserver_backend: ['gitfs'],
    gitfs_remotes: [`file://${repository}`],
    pillar_roots: {},
  });
  const publish = () => timed(() => pinch.takeSnapshot(opts, storesIn(folder, pinch)));
  const first = publish();
  const unchanged = range(5).map(() => publish().ms);
  push(commit('master', 'refs/heads/master^0', [0], 'second'));
  const changed = publish();
  const added = pinch.objectsOf(storesIn(folder, pinch).states, changed.result.states, first.result.states);

  console.log(`${Object.keys(first.result.commits).length} branches, ${FILES} files`);
  console.log(`first publication  ${first.ms} ms`);
  console.log(`nothing changed    ${Math.max(...unchanged)} ms (slowest of ${unchanged.length})`);
  console.log(
    `one file changed   ${changed.ms} ms, ${added.length} new objects, ${added.reduce((sum, { size }) => sum + size, 0)} bytes`,
  );
} finally {
  rmSync(folder, { recursive: true, force: true });
}

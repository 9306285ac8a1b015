// Each branch changes five files.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { startPinch } from '../support/fleet.mjs';
import { median } from '../support/processes.mjs';
import { report } from '../support/report.mjs';

const [BRANCHES, FILES] = [100, 5000];

function commit(branch, parent, files, note) {
  const changes = files.map((index) => {
    const text = `# ${note}\n${`option_${index} = ${index * 7919}\n`.repeat(40)}`;
    return `M 644 inline app${index % 250}/files/${index}.conf\ndata ${text.length}\n${text}\n`;
  });
  const header = `commit refs/heads/${branch}\ncommitter Bench <bench@example.invalid> 0 +0000\ndata 0\n`;
  return header + (parent ? `from ${parent}\n` : '') + changes.join('');
}

const range = (length) => Array.from({ length }, (_, index) => index);

export async function measure(scratch) {
  const repository = scratch.path('states.git');
  const push = (input) => execFileSync('git', ['-C', repository, 'fast-import', '--quiet'], { input });
  execFileSync('git', ['init', '--quiet', '--bare', '-b', 'master', repository]);
  const changedOn = (n) => range(5).map((k) => (n * 37 + k * 1009) % FILES);
  const branches = range(BRANCHES - 1).map((n) => commit(`ring-${n}`, 'refs/heads/master', changedOn(n), n));
  push(commit('master', undefined, range(FILES), 'first') + branches.join(''));

  const sources = { fileserver_backend: ['gitfs'], gitfs_remotes: [`file://${repository}`], pillar_roots: {} };
  const fleet = await startPinch(scratch, sources);
  // A device that is away leaves the master's part alone to be timed.
  await scratch.stop((await fleet.addMinions(1)).child);
  const publish = () => fleet.run('', '*', 'state.apply', '--async');
  report(`First publication of ${BRANCHES} branches and ${FILES} files`, await median(1, publish), 's');
  report('Nothing changed', await median(5, publish), 's', { atMost: 1 });
  push(commit('master', 'refs/heads/master^0', [0], 'second'));
  report('One file changed', await median(1, publish), 's');
  assert.equal(JSON.parse((await fleet.run('-run', 'fileserver.envs', '--out=json')).stdout).length, BRANCHES);
}

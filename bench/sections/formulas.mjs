// Whole `--local` commands that compile a formula with its pillar.example. Nothing is applied.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pinchCommand, SALT_OFFLINE } from '../support/fleet.mjs';
import { median, run } from '../support/processes.mjs';
import { report } from '../support/report.mjs';

export async function measure(scratch, { formulas, salt }) {
  for (const folder of formulas ? readdirSync(formulas) : []) {
    const root = resolve(formulas, folder);
    const name = readdirSync(root).find((each) => existsSync(join(root, each, 'init.sls')));
    scratch.write('pillar/top.sls', "base: {'*': [example]}");
    scratch.write('pillar/example.sls', readFileSync(join(root, 'pillar.example')));
    const roots = { file_roots: { base: [root] }, pillar_roots: { base: [scratch.path('pillar')] } };
    scratch.write('minion', JSON.stringify({ id: 'pi-1', root_dir: scratch.root, ...roots, ...SALT_OFFLINE }));
    const compile = (call) => run([...call, '-c', scratch.root, '--local', '--out=json', 'state.show_low_sls', name]);
    const [ours, theirs] = [await compile(pinchCommand('-call')), salt && (await compile([join(salt, 'salt-call')]))];
    const states = ({ stdout }) => JSON.parse(stdout).local.length;
    if (theirs) assert.equal(states(ours), states(theirs));
    const seconds = await median(5, () => compile(pinchCommand('-call')));
    report(`${folder}, ${states(ours)} states`, seconds, 's', { peer: theirs?.seconds });
  }
}

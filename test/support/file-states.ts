// Applies one file state at a time in a scratch folder.
import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { runJob } from '../../states/run/job.ts';
import { toPlain, unpackDict } from '../../states/values/pack.ts';
import { stateTree } from './state-tree.ts';

export function scratchDevice(tree: Record<string, string> = {}) {
  const { root, context, call } = stateTree(tree);
  const work = join(root, 'work');
  chmodSync(root, 0o755);
  for (const folder of ['work', 'base']) mkdirSync(join(root, folder), { recursive: true });
  const announced: string[] = [];
  context.host.beforeChange = (path) => announced.push(path.replace(`${work}/`, ''));

  /** `name` is relative to the work folder, which the result calls `@`. */
  function state(fun: string, name: string, args = {}) {
    const job = runJob(context, 'state.single', [fun], unpackDict({ name: join(work, name), ...args }));
    return Object.values(JSON.parse(JSON.stringify(toPlain(job.return)).replaceAll(work, '@')))[0];
  }

  return {
    work,
    announced,
    call,
    state,
    read: (name: string) => readFileSync(join(work, name), 'latin1'),
    /** Runs in the work folder; the tree is `../base`. */
    sh: (script: string) =>
      execFileSync('bash', ['-ec', `umask 022; ${script}`], { cwd: work, encoding: 'utf8' }).trim(),
  };
}

// A device with a state tree in a scratch folder, for tests that run jobs in this process.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { folderFiles } from '../../states/files/folders.ts';
import { parseArguments } from '../../states/formats/arguments.ts';
import { createRegistry } from '../../states/registry.ts';
import { runJob } from '../../states/run/job.ts';
import { toPlain, unpackDict } from '../../states/values/pack.ts';

/** A path may start with `env:`. `@ROOT@` in a file stands for the scratch folder. */
export function stateTree(tree: Record<string, string>, { opts = {}, grains = {}, pillar = {}, assigned = {} } = {}) {
  const root = mkdtempSync(join(tmpdir(), 'pinch-tree-'));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  const roots = new Map([['base', [join(root, 'base')]]]);
  for (const [key, text] of Object.entries(tree)) {
    const [saltenv, path] = key.includes(':') ? key.split(':') : ['base', key];
    roots.set(saltenv, [join(root, saltenv)]);
    mkdirSync(dirname(join(root, saltenv, path)), { recursive: true });
    writeFileSync(join(root, saltenv, path), text.replaceAll('@ROOT@', root));
  }
  const logged = [];
  const note = (message) => logged.push(message);
  const context = {
    opts: unpackDict({ id: 'pi-1', ...opts }),
    grains: unpackDict(grains),
    pillar: unpackDict(pillar),
    saltenv: 'base',
    test: false,
    files: folderFiles(roots),
    registry: createRegistry(),
    host: {
      cacheDir: join(root, 'cache'),
      assignedStates: unpackDict(assigned),
      syncGrains: () => [],
      beforeChange() {},
    },
    log: { debug() {}, info() {}, warn: note, error: note },
    job: { retcode: 0, memo: new Map() },
  };

  /** `byId` and `order` describe a state run. */
  function call(fun, ...words) {
    const { positional, keywords } = parseArguments(words);
    context.job.retcode = 0;
    const { retcode, ...job } = runJob(context, fun, positional, keywords);
    const value = toPlain(job.return);
    const states = Object.values(value ?? {}).filter((each) => each?.__id__);
    const byId = Object.fromEntries(states.map((each) => [each.__id__, each]));
    return { value, retcode, byId, order: states.map((each) => each.__id__) };
  }

  return { root, context, logged, call };
}

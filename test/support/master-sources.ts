// A master's sources in a scratch folder, with its stores and real git repositories.
import { execFileSync } from 'node:child_process';
import { existsSync, symlinkSync } from 'node:fs';
import { openCompiler } from '../../sources/device.ts';
import { takeSnapshot } from '../../sources/publish.ts';
import { ObjectFolder } from '../../states/files/objects.ts';
import { snapshotFiles } from '../../states/files/snapshot.ts';
import { toPlain, unpackDict } from '../../states/values/pack.ts';
import { scratchFolder } from './scratch-device.ts';

/** `@ROOT@` in the files and the config stands for the scratch folder. */
export function masterSources(files: Record<string, string> = {}, config = {}) {
  const { root, write } = scratchFolder(files);
  const all = { file_roots: { base: ['@ROOT@/states'] }, pillar_roots: { base: ['@ROOT@/pillar'] }, ...config };
  const opts = unpackDict(JSON.parse(JSON.stringify(all).replaceAll('@ROOT@', root)));
  const [states, pillar] = ['states', 'pillar'].map((name) => new ObjectFolder(`${root}/store/${name}`));
  const stores = { states, pillar, workDir: `${root}/store/work` };

  function git(...args: string[]) {
    const identity = ['-c', 'user.name=Fleet', '-c', 'user.email=fleet@example.invalid'];
    const env = { ...process.env, GIT_CONFIG_GLOBAL: '/dev/null' };
    return execFileSync('git', ['-C', `${root}/repo`, ...identity, ...args], { env, stdio: 'pipe' })
      .toString()
      .trim();
  }

  /** Commits to a branch of `@ROOT@/repo`, which starts from the current one. Returns the commit. */
  function commit(branch: string, changes: Record<string, string>, links: Record<string, string> = {}) {
    for (const [path, text] of Object.entries(changes)) write(`repo/${path}`, text);
    for (const [path, target] of Object.entries(links)) symlinkSync(target, `${root}/repo/${path}`);
    if (!existsSync(`${root}/repo/.git`)) git('init', '-q', '-b', branch);
    git('checkout', '-q', '-B', branch);
    git('add', '-A');
    git('commit', '-qm', branch);
    return git('rev-parse', 'HEAD');
  }

  function publish() {
    const snapshot = takeSnapshot(opts, stores);
    const compiler = openCompiler(opts, stores, snapshot);
    const served = snapshotFiles(states, snapshot.states);
    const device = (id, { approved = {}, reported = approved, ...rest }) => ({
      id,
      approved: unpackDict({ id, ...approved }),
      reported: unpackDict(reported),
      ...rest,
    });
    function compile(id = 'pi-1', facts = {}) {
      const result = compiler.compile(device(id, facts));
      if (result.status === 'held') return result;
      return { ...result, pillar: toPlain(result.pillar), assignedStates: toPlain(result.assignedStates) };
    }
    return {
      ...snapshot,
      files: served,
      compiler,
      compile,
      text: (path, saltenv = 'base') => served.read(saltenv, path)?.toString(),
      explain: (key, id = 'pi-1') => toPlain(compiler.explainPillar(device(id, {}), key)),
    };
  }

  return { root, write, stores, git, commit, publish, link: (path, target) => symlinkSync(target, `${root}/${path}`) };
}

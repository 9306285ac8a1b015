// The job `minion.upgrade`. One build starts it, and whichever runs afterwards gives it its result.
import { join } from 'node:path';
import { version } from '../../package.json';
import { type Build, openBuild } from '../../protocol/build.ts';
import { messageOf, PinchError } from '../../states/errors.ts';
import { sha256, sha256OfFile } from '../../states/files/hash.ts';
import { UPGRADE } from '../jobs/calls.ts';
import { killJob } from '../jobs/processes.ts';
import type { Minion } from '../minion.ts';
import type { Finished } from '../worker/messages.ts';
import type { Trial } from './builds.ts';

type Parts = Pick<Minion, 'builds' | 'identity' | 'link' | 'files' | 'outbox' | 'executor' | 'restart'>;

export class Upgrades {
  constructor(private readonly parts: Parts) {}

  /** Fetches the master's build and sets it up for a trial. Returns what the job reports if that succeeds. */
  async prepare(jid: string, seconds: number): Promise<object> {
    const { builds, identity, link, files } = this.parts;
    const build = openBuild((await link.request('build', {})).build, identity.master);
    const old = { version, build: builds.running ?? 'installed' };
    if (this.isRunning(build)) return { upgraded: false, ...old };
    const id = sha256(JSON.stringify(build.files)).slice(0, 12);
    await files.fetchObjects(build.files);
    builds.store(id, new Map(build.files.map(({ name, hash }) => [name, files.read(hash)])));
    builds.update({ trial: { id, jid, seconds } });
    return { upgraded: true, version: build.version, build: id, old };
  }

  /** Passes a job's result on, unless it is that of an upgrade: that has to be tried first. */
  async settle(finished: Finished): Promise<Finished> {
    const { builds, outbox } = this.parts;
    const trial = finished.fun === UPGRADE ? builds.trial : undefined;
    if (trial?.jid !== finished.jid) return finished;
    const failure = await this.try(trial, finished).catch(messageOf);
    if (failure === undefined) return finished;
    const text = `ERROR: the new build was not kept, because ${failure}. Version ${version} runs as before.`;
    const failed: Finished = {
      ...finished,
      result: { ...finished.result, outcome: 'failed', retcode: 1, return: text },
    };
    outbox.begin(failed);
    outbox.tolerate(() => builds.update({ trial: undefined }));
    return failed;
  }

  /** Returns why the build failed. If it restarts the minion, it does not return. */
  private async try(trial: Trial, finished: Finished): Promise<string | undefined> {
    const { builds, link, executor } = this.parts;
    if (!trial.started) {
      if (finished.result.outcome !== 'succeeded') return 'the job did not finish';
      builds.update({ trial: { ...trial, started: true } });
      killJob(finished);
      return this.parts.restart();
    }
    if (builds.running !== trial.id) return trial.failure ?? 'the device or the minion was stopped before it connected';
    await link.whenUp();
    try {
      const probe = await executor.runLocal({ fun: 'test.version', arg: [], kwarg: {} }, 'upgrade');
      if (probe.outcome !== 'succeeded') throw new PinchError(`it cannot run a job (${probe.return})`);
      builds.update({ current: trial.id, trial: undefined });
      return undefined;
    } catch (error) {
      this.parts.outbox.tolerate(() => builds.failTrial(messageOf(error)));
      return this.parts.restart();
    }
  }

  private isRunning({ files }: Build): boolean {
    try {
      return files.every(({ name, hash }) => sha256OfFile(join(this.parts.builds.runningDir, name)) === hash);
    } catch {
      // The new build has a file that this one lacks.
      return false;
    }
  }
}

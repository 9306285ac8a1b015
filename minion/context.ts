// Sets up one job on a device, for the minion's worker and for `pinch-call --local`.
import type { Context, Host, Log } from '../states/context.ts';
import { InputUnavailable } from '../states/errors.ts';
import type { FileServer } from '../states/files/file-server.ts';
import { createRegistry } from '../states/registry.ts';
import { type JobResult, runJob } from '../states/run/job.ts';
import { isDryRun, runsStates } from '../states/run/kinds.ts';
import { str } from '../states/values/print.ts';
import { type Dict, truthy, type Value } from '../states/values/value.ts';
import type { MinionConfig } from './config.ts';
import type { GrainModules } from './grains/cache.ts';
import { basicGrains, collectGrains } from './grains/collect.ts';
import { refreshDynamicGrains } from './grains/dynamic.ts';
import { readGrainModules } from './grains/modules.ts';
import { storeGrain } from './grains/store.ts';
import { acquireRunLock } from './run-lock.ts';

/** With these, an operator can mend a device whose grains cannot be read. */
const NEEDS_NO_GRAINS = /^(?:cmd|test|file|disk|status|service|system|minion)\./;

export interface JobSetting
  extends Pick<Host, 'pillarFrom' | 'mine' | 'askForName' | 'requestReboot' | 'beforeChange' | 'observer' | 'minion'> {
  readonly config: MinionConfig;
  readonly id: string;
  readonly files: FileServer;
  readonly log: Log;
  /** Asked when first needed, and again once the grains were synced. */
  pillar(grains: Dict): Dict;
  assignedStates(grains: Dict): Dict;
  /** An environment that overrides the config's `saltenv`. */
  readonly saltenv?: string;
  /** Ask the dynamic grains' sources before any job, and not only before state functions. */
  readonly freshGrains?: boolean;
  /** What the dynamic grains' sources answer counts for this job only. */
  readonly forgetGrains?: boolean;
  /** Wait for another state run to end, as `queue=True` does. */
  readonly queue?: boolean;
}

export interface Call {
  readonly fun: string;
  readonly positional: readonly Value[];
  readonly keywords: Dict;
}

export class DeviceJob {
  readonly context: Context;
  private pillar: Dict | undefined;
  private assignedStates: Dict | undefined;
  private grainsFault: unknown;

  constructor(private readonly setting: JobSetting) {
    const { config, id, files, log } = setting;
    const saltenv = setting.saltenv ?? config.settings.saltenv;
    const grains = this.readGrains();
    const opts = new Map(config.opts).set('id', id).set('cachedir', config.paths.cache);
    const job = this;
    this.context = {
      opts: opts.set('saltenv', saltenv ?? null),
      grains,
      get pillar(): Dict {
        job.pillar ??= setting.pillar(grains);
        return job.pillar;
      },
      saltenv: saltenv ?? 'base',
      test: config.settings.test,
      files,
      registry: createRegistry(),
      host: {
        cacheDir: config.paths.cache,
        get assignedStates(): Dict {
          job.assignedStates ??= setting.assignedStates(grains);
          return job.assignedStates;
        },
        pillarFrom: setting.pillarFrom,
        mine: setting.mine,
        askForName: setting.askForName,
        requestReboot: setting.requestReboot,
        beforeChange: setting.beforeChange,
        observer: setting.observer,
        minion: setting.minion,
        syncGrains: (context) => {
          const changed = this.syncGrains(context.saltenv, context.test);
          if (context.grains !== grains) replaceContents(context.grains, grains);
          return changed;
        },
        storeGrain: (key, value) => storeGrain(config, key, value),
      },
      log,
      job: { retcode: 0, memo: new Map() },
    };
  }

  /** Throws `InputUnavailable` if the job may be tried again, and `PinchError` if another run is in its way. */
  run({ fun, positional, keywords }: Call): JobResult {
    const { config, queue, freshGrains } = this.setting;
    if (this.grainsFault && !NEEDS_NO_GRAINS.test(fun)) throw this.grainsFault;
    if (!runsStates(fun)) {
      if (fun.startsWith('state.')) this.refreshGrains();
      else if (freshGrains && !this.grainsFault && !fun.startsWith('saltutil.')) this.tryToRefreshGrains();
      return runJob(this.context, fun, positional, keywords);
    }
    const unlock = acquireRunLock(config.paths.cache, { wait: queue || truthy(keywords.get('queue')) });
    try {
      const saltenv = str(keywords.get('saltenv') ?? this.context.saltenv);
      this.syncGrains(saltenv, isDryRun(fun, positional, keywords, this.context.test));
      this.context.job.memo.set('grainsSynced', true);
      return runJob(this.context, fun, positional, keywords);
    } finally {
      unlock();
    }
  }

  private readGrains(): Dict {
    const { config, id } = this.setting;
    try {
      return collectGrains(config, id);
    } catch (error) {
      this.grainsFault = error;
      return basicGrains(config, id);
    }
  }

  /** A dry run may use modules that are not published, so nothing of it is kept. */
  private syncGrains(saltenv: string, dryRun: boolean): string[] {
    return this.refreshGrains(readGrainModules(this.setting.files, saltenv), dryRun);
  }

  private refreshGrains(modules?: GrainModules, dryRun = false): string[] {
    const { config, id, log, forgetGrains } = this.setting;
    const keep = !dryRun && !forgetGrains;
    const { answers, changedModules, failures } = refreshDynamicGrains(config, id, log, { modules, keep });
    replaceContents(this.context.grains, collectGrains(config, id, answers));
    this.pillar = undefined;
    this.assignedStates = undefined;
    return [...changedModules, ...failures];
  }

  /** A broken source must not keep an operator from looking at the device. */
  private tryToRefreshGrains(): void {
    try {
      this.refreshGrains();
    } catch (error) {
      if (!(error instanceof InputUnavailable)) throw error;
      this.setting.log.warn(error.message);
    }
  }
}

function replaceContents(target: Dict, source: Dict): void {
  target.clear();
  for (const [key, value] of source) target.set(key, value);
}

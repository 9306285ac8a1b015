// A job without a master: states and pillar come from this machine's own sources.
import { existsSync } from 'node:fs';
import { hostname } from 'node:os';
import { resolve } from 'node:path';
import { openLocalSources } from '../sources/local.ts';
import type { Log } from '../states/context.ts';
import type { JobResult } from '../states/run/job.ts';
import { runOrFail } from '../states/system/command.ts';
import { type Dict, dict } from '../states/values/value.ts';
import { identityFile, type MinionConfig } from './config.ts';
import { type Call, DeviceJob } from './context.ts';
import { readIdentity } from './identity.ts';

const REBOOT_YOURSELF = 'A reboot is needed, which a run with --local leaves to you: reboot, then run it again';

/** What the command line says in place of the config. */
export interface LocalOverrides {
  readonly id?: string;
  readonly fileRoot?: string;
  readonly pillarRoot?: string;
}

export function runLocally(config: MinionConfig, overrides: LocalOverrides, call: Call, log: Log): JobResult {
  const id = overrides.id ?? boundId(config) ?? config.settings.id ?? hostname();
  const opts = new Map(config.opts).set('id', id).set('file_client', 'local');
  if (overrides.fileRoot) opts.set('file_roots', dict({ base: [resolve(overrides.fileRoot)] }));
  if (overrides.pillarRoot) opts.set('pillar_roots', dict({ base: [resolve(overrides.pillarRoot)] }));
  const sources = openLocalSources(opts, config.paths.cache);
  // What only looks at pillar may see the part that works. Nothing else runs on partial pillar.
  const onError = /^(pillar|config)\./.test(call.fun) ? log.error : undefined;
  const job: DeviceJob = new DeviceJob({
    config: { ...config, opts },
    id,
    files: sources.files,
    log,
    freshGrains: true,
    // Trying out a tree must not replace the grains that a minion has from its master's.
    forgetGrains: config.settings.master !== undefined && config.settings.file_client !== 'local',
    pillar: (grains) => sources.pillar(grains, undefined, onError),
    pillarFrom: (pillarenv): Dict => sources.pillar(job.context.grains, pillarenv, onError),
    assignedStates: (grains) => sources.assignedStates(grains),
    mine: () => new Map(),
    requestReboot(reason) {
      if (call.fun === 'system.reboot') return void runOrFail(['systemctl', 'reboot']);
      // Only a minion can resume the run and notice a reboot loop.
      log.warn(`${reason}: ${REBOOT_YOURSELF}`);
      return REBOOT_YOURSELF;
    },
    beforeChange: () => {},
  });
  return job.run(call);
}

/** An enrolled device goes by the name that its master gave it, whatever the config says. */
function boundId(config: MinionConfig): string | undefined {
  return existsSync(identityFile(config)) ? readIdentity(identityFile(config))?.binding?.id : undefined;
}

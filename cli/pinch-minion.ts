import { join } from 'node:path';
import { dataDirDespiteFaults, loadMinionConfig, namesMaster } from '../minion/config.ts';
import { loadDeviceConfig } from '../minion/enrol/first-start.ts';
import { prepareImage } from '../minion/enrol/prepare-image.ts';
import { ownFingerprint } from '../minion/identity.ts';
import { ProcessPool } from '../minion/jobs/workers.ts';
import { restoreUnproven } from '../minion/lifeline/lifelines.ts';
import { Minion } from '../minion/minion.ts';
import { Builds } from '../minion/upgrade/builds.ts';
import { Supervisor } from '../minion/upgrade/supervisor.ts';
import { WORKER_BUNDLE } from '../protocol/build.ts';
import { messageOf } from '../states/errors.ts';
import { EXIT, print, runCommand } from './command.ts';
import { createLogger, serveUntilSignalled } from './daemon.ts';
import { tuneForSmallMemory } from './engine.ts';

const command = {
  name: 'pinch-minion',
  summary: "Runs a device's agent in the foreground. Its config names the master and the master's fingerprint.",
  options: {
    wait: { help: 'If no master is configured yet, wait for one instead of failing' },
    finger: { help: "Print the fingerprint of this device's key" },
    'prepare-image': { help: 'Wipe the key, the name and all pillar, before imaging the card or to enrol afresh' },
    findings: { help: 'Only print what `pinch-call doctor` finds, as JSON' },
  },
  examples: ['pinch-minion', 'pinch-minion -c /etc/pinch -l debug', 'pinch-minion --prepare-image'],
};

tuneForSmallMemory();
void runCommand(command, async ({ flags, configDir, logLevel, warn }) => {
  if (flags.findings) {
    const { examine } = await import('./doctor.ts');
    const findings = `${JSON.stringify(await examine(configDir, warn))}\n`;
    // A minion that does not answer, or a name server, would keep the process waiting.
    return new Promise<never>(() => process.stdout.write(findings, () => process.exit(0)));
  }
  if (flags.finger || flags['prepare-image']) {
    const config = loadMinionConfig(configDir, warn);
    print(flags.finger ? ownFingerprint(config) : (await prepareImage(config)).join('\n'));
    return EXIT.ok;
  }
  // The build that stays warns of the config, and takes the boot partition's file.
  const first = orRestore(
    () => dataDirDespiteFaults(configDir),
    () => loadMinionConfig(configDir, () => {}),
  );
  const supervisor = new Supervisor(new Builds(first.paths.data, __dirname), warn);
  if (supervisor.handOver()) return EXIT.ok;
  if (!namesMaster(first)) restoreUnproven(first.paths.data, 'its config names no master');
  const config = await loadDeviceConfig(configDir, flags.wait ?? false, warn);
  const log = createLogger(logLevel ?? config.settings.log_level);
  const workers = new ProcessPool(join(__dirname, WORKER_BUNDLE), log);
  const minion = orRestore(
    () => config.paths.data,
    () => new Minion({ config, log, workers, restart: () => supervisor.takeOver() }),
  );
  await minion.start();
  return serveUntilSignalled(log, () => {
    minion.stop();
    return supervisor.stop();
  });
});

/** A run may have broken the minion's own config. Its lifeline is then pulled here, for the next start to report. */
function orRestore<T>(dataDir: () => string, step: () => T): T {
  try {
    return step();
  } catch (error) {
    restoreUnproven(dataDir(), messageOf(error));
    throw error;
  }
}

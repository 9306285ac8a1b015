import { join } from 'node:path';
import { loadMinionConfig } from '../minion/config.ts';
import { loadDeviceConfig } from '../minion/enrol/first-start.ts';
import { prepareImage } from '../minion/enrol/prepare-image.ts';
import { ownFingerprint } from '../minion/identity.ts';
import { ProcessPool } from '../minion/jobs/workers.ts';
import { Minion } from '../minion/minion.ts';
import { EXIT, print, runCommand } from './command.ts';
import { createLogger, serveUntilSignalled } from './daemon.ts';

const command = {
  name: 'pinch-minion',
  summary: "Runs a device's agent in the foreground. Its config names the master and the master's fingerprint.",
  options: {
    wait: { help: 'If no master is configured yet, wait for one instead of failing' },
    finger: { help: "Print the fingerprint of this device's key" },
    'prepare-image': { help: 'Wipe the key, the name and all pillar, before imaging the card or to enrol afresh' },
  },
  examples: ['pinch-minion', 'pinch-minion -c /etc/pinch -l debug', 'pinch-minion --prepare-image'],
};

void runCommand(command, async ({ flags, configDir, logLevel, warn }) => {
  if (flags.finger || flags['prepare-image']) {
    const config = loadMinionConfig(configDir, warn);
    print(flags.finger ? ownFingerprint(config) : (await prepareImage(config)).join('\n'));
    return EXIT.ok;
  }
  const config = await loadDeviceConfig(configDir, flags.wait ?? false, warn);
  const log = createLogger(logLevel ?? config.settings.log_level);
  const workers = new ProcessPool(join(__dirname, 'pinch-minion-worker.js'), log);
  const minion = new Minion({ config, log, workers });
  await minion.start();
  return serveUntilSignalled(log, () => minion.stop());
});

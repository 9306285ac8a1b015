import { join } from 'node:path';
import { loadMinionConfig } from '../minion/config.ts';
import { ProcessPool } from '../minion/jobs/workers.ts';
import { Minion } from '../minion/minion.ts';
import { runCommand } from './command.ts';
import { createLogger, serveUntilSignalled } from './daemon.ts';

const command = {
  name: 'pinch-minion',
  summary: "Runs a device's agent in the foreground. Its config names the master and the master's fingerprint.",
  options: {},
  examples: ['pinch-minion', 'pinch-minion -c /etc/pinch -l debug'],
};

void runCommand(command, async ({ configDir, logLevel, warn }) => {
  const config = loadMinionConfig(configDir, warn);
  const log = createLogger(logLevel ?? config.settings.log_level);
  const workers = new ProcessPool(join(__dirname, 'pinch-minion-worker.js'), log);
  const minion = new Minion({ config, log, workers });
  await minion.start();
  return serveUntilSignalled(log, () => minion.stop());
});

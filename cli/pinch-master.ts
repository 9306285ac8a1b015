import { join } from 'node:path';
import { loadMasterConfig } from '../master/config.ts';
import { publicAddress } from '../master/identity.ts';
import { Master } from '../master/master.ts';
import { hostAndPort } from '../protocol/transport/endpoint.ts';
import { print, runCommand } from './command.ts';
import { createLogger, serveUntilSignalled } from './daemon.ts';
import { tuneForManyConnections } from './engine.ts';

const command = {
  name: 'pinch-master',
  summary: "Runs the master and its MQTT broker in the foreground, and prints the lines for a minion's config.",
  options: {},
  examples: ['pinch-master', 'pinch-master -c /srv/pinch/etc -l debug'],
};

tuneForManyConnections();
void runCommand(command, async ({ configDir, logLevel, warn }) => {
  const config = loadMasterConfig(configDir, warn);
  const log = createLogger(logLevel ?? config.settings.log_level);
  const built = { workerFile: join(__dirname, 'pinch-master-worker.js'), pagesFolder: join(__dirname, 'dashboard') };
  const master = await Master.start({ config, log, ...built });
  if (master.dashboard) print(`# The dashboard is at ${master.dashboard.url} (pinch-run user.add NAME makes a login).`);
  print("# The master is ready. Put these lines in each device's /etc/pinch/minion:");
  const [address, { port, webSocketPort }] = [publicAddress(config), master.listeners];
  const brokers = config.settings.broker_url ?? [];
  const direct = [`master: ${address}`, `master_port: ${port}`];
  if (brokers.length > 0) {
    print(`broker_url: ${JSON.stringify(brokers)}\n# Add the devices' login at that broker. Or, to connect directly:`);
  }
  for (const line of direct) print(brokers.length > 0 ? `# ${line}` : line);
  if (webSocketPort) print(`# Over WebSocket: master: wss://${hostAndPort({ host: address, port: webSocketPort })}`);
  print(`master_finger: ${master.identity.current.fingerprint}`);
  return serveUntilSignalled(log, () => master.stop());
});

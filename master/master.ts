// Puts the master's parts together, and starts and stops them.
import { EventEmitter } from 'node:events';
import { mkdirSync } from 'node:fs';
import type { Server } from 'node:net';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import type { Logger } from 'pino';
import { Broker } from '../broker/broker.ts';
import { createApiServer } from '../protocol/api-server.ts';
import { STATUS, topics } from '../protocol/topics.ts';
import { listenOnSocket } from '../states/config/socket.ts';
import { messageOf } from '../states/errors.ts';
import { ObjectFolder } from '../states/files/objects.ts';
import { Logins } from './access/logins.ts';
import { Masking } from './access/masking.ts';
import { PillarValues } from './access/pillar-values.ts';
import { Refusals } from './access/refusals.ts';
import { announceEvents } from './announce.ts';
import { handleRequest } from './api/api.ts';
import { MqttApi } from './api/mqtt/mqtt-api.ts';
import { Bus } from './bus.ts';
import type { MasterConfig } from './config.ts';
import { type Dashboard, startDashboard } from './dashboard/server.ts';
import { STORE_FILE } from './data-files.ts';
import { Links } from './devices/links.ts';
import { Lookups } from './devices/lookup.ts';
import { answerRequest } from './devices/requests.ts';
import { Transfer } from './devices/transfer.ts';
import { View } from './devices/view.ts';
import { NameService } from './enrol/name-service.ts';
import type { Events } from './events.ts';
import { MasterIdentity } from './identity.ts';
import { DesiredStates } from './jobs/desired.ts';
import { startPruning } from './jobs/prune.ts';
import { Rollouts } from './jobs/rollouts/rollouts.ts';
import { Trials } from './jobs/rollouts/trials.ts';
import { Runs } from './jobs/runs.ts';
import { Listeners } from './listeners.ts';
import { Metrics } from './metrics.ts';
import { objectFolders } from './sources/folders.ts';
import { Sources } from './sources/sources.ts';
import { Store } from './store/store.ts';
import { startUpkeep } from './upkeep.ts';

export interface MasterSetup {
  readonly config: MasterConfig;
  readonly log: Logger;
  /** The script of the worker thread. */
  readonly workerFile: string;
  /** The dashboard's built files. */
  readonly pagesFolder: string;
}

/** Each part takes from here only the others that it names. */
export class Master {
  readonly config: MasterConfig;
  readonly log: Logger;
  readonly events: Events = new EventEmitter();
  readonly store: Store;
  readonly refusals: Refusals;
  readonly pillarValues: PillarValues;
  readonly sources: Sources;
  readonly transfer: Transfer;
  readonly broker: Broker;
  readonly bus = new Bus(this);
  readonly listeners = new Listeners(this);
  readonly links = new Links(this, (peer, type, ask) => answerRequest(this, peer, type, ask));
  readonly logins = new Logins(this);
  readonly masking = new Masking(this);
  private readonly mqttApi = new MqttApi(this);
  readonly lookups = new Lookups();
  readonly names = new NameService(this);
  readonly view = new View(this);
  readonly runs = new Runs(this);
  readonly desired = new DesiredStates(this);
  readonly rollouts = new Rollouts(this);
  readonly trials = new Trials(this);
  readonly metrics = new Metrics(this);
  dashboard: Dashboard | undefined;
  /** Run in reverse order. */
  private readonly stops: (() => unknown)[] = [];

  private constructor(
    { config, log, workerFile }: MasterSetup,
    readonly identity: MasterIdentity,
  ) {
    this.config = config;
    this.log = log;
    this.events.setMaxListeners(0);
    const onError = (error: unknown): void => log.error({ err: error }, messageOf(error));
    this.store = new Store(join(config.paths.data, STORE_FILE), onError);
    this.refusals = new Refusals(log);
    this.pillarValues = new PillarValues(this.store);
    this.sources = new Sources(config, this.store, this.pillarValues, workerFile);
    this.transfer = new Transfer(new ObjectFolder(objectFolders(config.paths).states));
    this.broker = new Broker({
      devices: {
        isBarred: (key) => this.store.devices.byKey(key)?.status === 'deleted',
        acceptedId: (key) => this.store.devices.acceptedId(key),
        receive: (key, leaf, payload, address) => this.links.receive(key, leaf, payload, address),
      },
      logIn: async (credentials, socket) => this.mqttApi.logIn(credentials, socket.remoteAddress),
      onRefusal: (reason, address) => this.refusals.note(reason, { address }),
      onError,
    });
    this.stops.push(
      () => this.store.close(),
      () => this.sources.close(),
    );
  }

  static async start(setup: MasterSetup): Promise<Master> {
    const { paths } = setup.config;
    mkdirSync(paths.data, { recursive: true, mode: 0o700 });
    let started: (master: Master) => void = () => {};
    const ready = new Promise<Master>((resolve) => {
      started = resolve;
    });
    const caller = { name: process.env.SUDO_USER ?? userInfo().username, role: 'local' } as const;
    const api = createApiServer(async (request, channel) =>
      handleRequest(request, { ...channel, master: await ready, caller }),
    );
    // The socket comes first, since it is what keeps a second master off the same data.
    await listenOnSocket(api, paths.socket);
    let master: Master | undefined;
    try {
      master = new Master(setup, await MasterIdentity.load(setup.config));
      master.closeOnStop(api);
      await master.open();
      if (setup.config.settings.dashboard) await master.serveDashboard(setup.pagesFolder);
    } catch (error) {
      await (master ? master.stop() : api.close());
      throw error;
    }
    started(master);
    return master;
  }

  async stop(): Promise<void> {
    for (const stop of this.stops.splice(0).reverse()) await stop();
  }

  private async open(): Promise<void> {
    await this.broker.open();
    this.stops.push(() => this.listeners.close());
    this.stops.push(() => this.broker.close(), startUpkeep(this), startPruning(this));
    this.stops.push(() => this.mqttApi.close());
    announceEvents(this);
    await this.listeners.listen();
    this.bus.open();
    this.stops.push(() => this.bus.close());
    this.bus.publish(topics.masterStatus, STATUS.online, true);
    this.stops.push(this.names.start());
    const { mirror_url } = this.config.settings;
    if (mirror_url) {
      const mirror = new (await import('./mirror/mirror.ts')).Mirror(this, mirror_url);
      this.stops.push(() => mirror.close());
    }
    this.view.refreshAll();
    this.stops.push(async () => {
      this.bus.publish(topics.masterStatus, STATUS.offline, true);
      await new Promise((resolve) => setTimeout(resolve, 20));
    });
  }

  private async serveDashboard(pagesFolder: string): Promise<void> {
    this.dashboard = await startDashboard(this, pagesFolder);
    this.stops.push(this.dashboard.close);
  }

  private closeOnStop(server: Server): void {
    this.stops.push(() => server.close());
  }
}

// Puts the minion's parts together, and starts and stops them.
import type { Logger } from 'pino';
import { version } from '../package.json';
import type { ApiRequest } from '../protocol/api.ts';
import { type ApiChannel, createApiServer } from '../protocol/api-server.ts';
import type { Ask } from '../protocol/messages.ts';
import { listenOnSocket } from '../states/config/socket.ts';
import { messageOf, PinchError } from '../states/errors.ts';
import { Clock } from './clock.ts';
import type { MinionConfig } from './config.ts';
import { checkKeyWillLast, describeFault, diskFault } from './disk.ts';
import { settleOnBoard } from './enrol/boards.ts';
import { Enrolment } from './enrol/enrolment.ts';
import { GrainsReporter } from './grains/reporter.ts';
import { Identity } from './identity.ts';
import { Executor } from './jobs/executor.ts';
import { FileCache } from './jobs/file-cache.ts';
import { Journal } from './jobs/journal.ts';
import { Offers } from './jobs/offers.ts';
import { Outbox } from './jobs/outbox.ts';
import { PublicationFile } from './jobs/publication.ts';
import { Reboots } from './jobs/reboot.ts';
import type { WorkerPool } from './jobs/workers.ts';
import { Lifelines } from './lifeline/lifelines.ts';
import { Link } from './link/link.ts';
import { routesOf } from './link/routes.ts';
import { Maintenance } from './maintenance.ts';
import { Scheduler } from './scheduler.ts';
import { Builds } from './upgrade/builds.ts';
import { Upgrades } from './upgrade/upgrades.ts';

export interface MinionSetup {
  readonly config: MinionConfig;
  readonly log: Logger;
  readonly workers: WorkerPool;
  /** Runs the next build, once this minion has stopped for an upgrade. */
  restart?(): Promise<void>;
}

/** Each part takes from here only the others that it names. */
export class Minion {
  readonly config: MinionConfig;
  readonly log: Logger;
  readonly workers: WorkerPool;
  readonly identity: Identity;
  readonly grains: GrainsReporter;
  readonly link: Link;
  readonly files: FileCache;
  readonly journal: Journal;
  readonly outbox: Outbox;
  readonly publication: PublicationFile;
  readonly builds: Builds;
  readonly clock = new Clock();
  readonly maintenance = new Maintenance(this);
  readonly reboots = new Reboots(this);
  readonly lifelines = new Lifelines(this);
  readonly upgrades = new Upgrades(this);
  readonly scheduler = new Scheduler(this);
  readonly executor = new Executor(this);
  readonly enrolment = new Enrolment(this);
  readonly offers = new Offers(this);
  private readonly api = createApiServer((request, channel) => this.answerLocalCall(request, channel));

  constructor(private readonly setup: MinionSetup) {
    const { config, log, workers } = setup;
    const { paths, settings } = config;
    const routes = routesOf(config);
    this.config = config;
    this.log = log;
    this.workers = workers;
    checkKeyWillLast(config);
    this.identity = new Identity(config, settleOnBoard(config), (message) => log.error(message));
    this.grains = new GrainsReporter(config, this.identity, log);
    this.link = new Link({
      identity: this.identity,
      routes,
      keepalive: settings.keepalive,
      log,
      ready: () => this.ready(),
    });
    this.files = new FileCache(paths.cache, this.link);
    this.journal = new Journal(paths.data);
    this.outbox = new Outbox(this.journal, this.link, log);
    this.publication = new PublicationFile(paths.data);
    this.builds = new Builds(paths.data, __dirname);
  }

  async start(): Promise<void> {
    const { link, executor, config } = this;
    const fault = diskFault(config);
    if (fault) this.log.error(`${describeFault(config, fault)}: commands run, but nothing is kept`);
    await listenOnSocket(this.api, config.paths.socket).catch((error) => {
      if (error instanceof PinchError) throw error;
      this.log.error(`pinch-call cannot reach this minion: ${messageOf(error)}`);
    });
    executor.recover();
    this.scheduler.refresh();
    link.on('down', () => this.offers.told.clear());
    link.on('offer', (offer) => this.inBackground(this.offers.take(offer).then(() => this.tidy())));
    // A kill that arrives together with the grant lets the job be registered first.
    link.on('kill', (jid) => setImmediate(() => executor.kill(jid)));
    link.on('bound', ({ status, id, grains = {}, inherited = {}, time }) => {
      if (time !== undefined) this.clock.learn(time);
      if (status !== 'accepted') return;
      this.enrolment.onAccepted(id);
      this.grains.adopt({ grains, inherited }, link);
      if (config.settings.mine_functions) this.inBackground(this.call('mine.update'));
    });
    // So that the operator sees the device's roles when accepting it.
    if (config.settings.grains_url && !this.identity.binding) await this.call('saltutil.refresh_grains');
    this.inBackground(link.run());
  }

  stop(): void {
    this.scheduler.stop();
    this.link.stop();
    this.api.close();
    this.workers.close();
  }

  /** Gives way to another build. It never settles, so the upgrade keeps its turn and no run starts here again. */
  async restart(): Promise<never> {
    if (!this.setup.restart) throw new PinchError('this minion cannot restart itself');
    this.stop();
    await this.setup.restart().catch((error) => {
      this.log.error(messageOf(error));
      process.exit(1);
    });
    return new Promise(() => {});
  }

  private ready(): Ask<'ready'> {
    const { saltenv, pillarenv } = this.config.settings;
    return {
      version,
      ...this.enrolment.introduction(),
      grains: this.grains.report(),
      saltenv,
      pillarenv,
      jobs: [...this.offers.claiming, ...this.outbox.jids],
      applied: this.publication.applied(),
    };
  }

  private async answerLocalCall({ fun, arg = [], kwarg = {} }: ApiRequest, { send }: ApiChannel): Promise<void> {
    if (fun === 'doctor') return send({ type: 'done', data: this.link.status });
    const call = { fun, arg, kwarg };
    this.executor.refuseIfBusy(call);
    const { jid, outcome, retcode, return: returned } = await this.executor.runLocal(call, 'pinch-call');
    send({ type: 'result', id: this.identity.id, jid, outcome, retcode, return: returned });
    send({ type: 'done', data: null });
  }

  private call(fun: string): Promise<unknown> {
    return this.executor.runLocal({ fun, arg: [], kwarg: {} }, 'minion');
  }

  private tidy(): void {
    if (this.executor.isIdle && this.offers.isIdle) this.files.prune(() => this.publication.read()?.inputs.states);
  }

  private inBackground(work: Promise<unknown>): void {
    work.catch((error) => this.log.error(messageOf(error)));
  }
}

// Puts the minion's parts together, and starts and stops them.
import type { Logger } from 'pino';
import { version } from '../package.json';
import type { ApiRequest } from '../protocol/api.ts';
import { type ApiChannel, createApiServer } from '../protocol/api-server.ts';
import type { Ask } from '../protocol/messages.ts';
import { listenOnSocket } from '../states/config/socket.ts';
import { messageOf } from '../states/errors.ts';
import type { MinionConfig } from './config.ts';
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
import { Link } from './link/link.ts';
import { routesOf } from './link/routes.ts';

export interface MinionSetup {
  readonly config: MinionConfig;
  readonly log: Logger;
  readonly workers: WorkerPool;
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
  readonly reboots: Reboots;
  readonly executor = new Executor(this);
  readonly enrolment = new Enrolment(this);
  readonly offers = new Offers(this);
  private readonly api = createApiServer((request, channel) => this.answerLocalCall(request, channel));

  constructor({ config, log, workers }: MinionSetup) {
    const { paths, settings } = config;
    const routes = routesOf(config);
    this.config = config;
    this.log = log;
    this.workers = workers;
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
    this.reboots = new Reboots(paths.data);
  }

  async start(): Promise<void> {
    const { link, executor, config } = this;
    await listenOnSocket(this.api, config.paths.socket);
    executor.recover();
    link.on('offer', (offer) => this.inBackground(this.offers.take(offer).then(() => this.tidy())));
    link.on('kill', (jid) => executor.kill(jid));
    link.on('bound', ({ status, id, grains = {}, inherited = {} }) => {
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
    this.link.stop();
    this.api.close();
    this.workers.close();
  }

  private ready(): Ask<'ready'> {
    const { saltenv, pillarenv } = this.config.settings;
    const own = this.publication.read();
    return {
      version,
      ...this.enrolment.introduction(),
      grains: this.grains.report(),
      saltenv,
      pillarenv,
      jobs: [...this.offers.jids, ...this.outbox.jids],
      applied: own && { jid: own.jid, published: own.published },
    };
  }

  private async answerLocalCall({ fun, arg = [], kwarg = {} }: ApiRequest, { send }: ApiChannel): Promise<void> {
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
    if (this.executor.isIdle && this.offers.jids.length === 0)
      this.files.prune(() => this.publication.read()?.inputs.states);
  }

  private inBackground(work: Promise<unknown>): void {
    work.catch((error) => this.log.error(messageOf(error)));
  }
}

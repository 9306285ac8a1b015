import { Database } from './database.ts';
import { DeviceTable } from './devices.ts';
import { HistoryTable } from './history.ts';
import { JobTable } from './jobs.ts';
import { LoginTable } from './logins.ts';
import { ProgressView } from './progress.ts';
import { DesiredTable, PublicationTable } from './publications.ts';
import { RolloutTable } from './rollouts.ts';
import { TokenTable } from './tokens.ts';

/** The master's only truth. */
export class Store extends Database {
  readonly devices = new DeviceTable(this);
  readonly logins = new LoginTable(this);
  readonly tokens = new TokenTable(this);
  readonly jobs = new JobTable(this);
  readonly publications = new PublicationTable(this);
  readonly desired = new DesiredTable(this);
  readonly progress = new ProgressView(this);
  readonly rollouts = new RolloutTable(this);
  readonly history = new HistoryTable(this);
}

// Keeps the master's copy of the grains up to date.
import type { Logger } from 'pino';
import { messageOf } from '../../states/errors.ts';
import { type Json, pack } from '../../states/values/pack.ts';
import type { Dict } from '../../states/values/value.ts';
import type { MinionConfig } from '../config.ts';
import type { Identity } from '../identity.ts';
import type { Link } from '../link/link.ts';
import { basicGrains, collectGrains } from './collect.ts';
import { grainsDigest } from './digest.ts';
import { type Given, storeGivenGrains } from './given.ts';

export class GrainsReporter {
  /** Of the grains that the master was last sent. */
  digest = '';
  private last: Dict;

  constructor(
    private readonly config: MinionConfig,
    private readonly identity: Identity,
    private readonly log: Logger,
  ) {
    this.last = basicGrains(config, identity.id);
  }

  /** For the start of a session. */
  report(): Json {
    this.digest = grainsDigest(this.collect());
    return pack(this.last);
  }

  reportChanges(link: Link): void {
    const before = this.digest;
    const grains = this.report();
    if (this.digest === before) return;
    link
      .request('grains', { grains })
      .catch((error) => this.log.debug(`the grains were not sent: ${messageOf(error)}`));
  }

  /** Takes the grains that the master gives. */
  adopt(given: Given, link: Link): void {
    try {
      if (storeGivenGrains(this.config, given)) this.reportChanges(link);
    } catch (error) {
      this.log.error(`the master's grains cannot be kept: ${messageOf(error)}`);
    }
  }

  private collect(): Dict {
    try {
      this.last = collectGrains(this.config, this.identity.id);
    } catch (error) {
      this.log.error(`the grains stay as they were: ${messageOf(error)}`);
    }
    return this.last;
  }
}

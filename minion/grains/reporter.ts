// Keeps the master's copy of the grains up to date.
import type { Logger } from 'pino';
import { LIMITS } from '../../protocol/limits.ts';
import { excessOf } from '../../protocol/parse.ts';
import { messageOf } from '../../states/errors.ts';
import { type Json, pack } from '../../states/values/pack.ts';
import type { Dict } from '../../states/values/value.ts';
import type { MinionConfig } from '../config.ts';
import type { Identity } from '../identity.ts';
import type { Link } from '../link/link.ts';
import { basicGrains, collectGrains } from './collect.ts';
import { grainsDigest } from './digest.ts';
import { type Given, storeGivenGrains } from './given.ts';

const MOST_NAMED = 20;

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
    const grains = this.withinLimits(this.collect());
    this.digest = grainsDigest(grains);
    return pack(grains);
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

  /** A device that sent them all would be refused, and so could not be reached to mend them. */
  private withinLimits(all: Dict): Dict {
    const excess = excessOf({ grains: pack(all) }, LIMITS.grains);
    if (!excess) return all;
    const grains = new Map(all);
    let room = LIMITS.grains / 2;
    const sized = [...all].map(([name, value]) => {
      // As deep as a grain can lie in a request.
      const entry = { grains: { $dict: [pack([name, value])] } };
      return { name, size: excessOf(entry, room) ? room + 1 : Buffer.byteLength(JSON.stringify(entry)) };
    });
    for (const { name, size } of sized.sort((a, b) => a.size - b.size)) {
      room -= size;
      if (room < 0) grains.delete(name);
    }
    const omitted = sized
      .slice(grains.size)
      .slice(-MOST_NAMED)
      .map(({ name }) => String(name).slice(0, 100));
    this.log.error(`the grains are ${excess}, so these are not reported: ${omitted.join(', ')}`);
    return grains.set('omitted_grains', omitted);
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

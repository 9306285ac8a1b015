// Asks the master's `name_url` what a new device is called. Its first run waits for the answer.
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, PinchError } from '../../states/errors.ts';
import { isHostname } from '../../states/text/hostname.ts';
import { isDict, type Value } from '../../states/values/value.ts';
import type { Master } from '../master.ts';
import type { Device } from '../store/devices.ts';
import { grantName } from './wishes.ts';

type Parts = Pick<Master, 'config' | 'store' | 'events' | 'links' | 'view' | 'desired' | 'lookups' | 'log'>;

const TIMEOUT_S = 10;
/** Other devices' desired states wait this long at most for a slow service. */
const PATIENCE_MS = 3000;
const FIRST_RETRY_MS = 1000;
const LONGEST_RETRY_MS = 60_000;

export class NameService {
  /** By key, what the last attempt came to: why there is no name, or nothing once there is. */
  private readonly asking = new Map<string, Promise<string | undefined>>();
  private readonly stopping = new AbortController();

  constructor(private readonly parts: Parts) {}

  /** Takes up the devices that the last master left waiting. Returns the function that stops it. */
  start(): () => void {
    for (const { key } of this.parts.store.devices.accepted()) void this.whyWaiting(key);
    return () => this.stopping.abort();
  }

  /** Starts asking, if need be. The device may have another name by the time this settles. */
  async whyWaiting(key: string): Promise<string | undefined> {
    if (!this.unnamed(key)) return undefined;
    if (!this.asking.has(key)) void this.askUntilAnswered(key);
    const problem = await this.asking.get(key);
    return problem && `waiting for a name from the master's name_url: ${problem}; 'pinch-key --rename' gives it one`;
  }

  private unnamed(key: string): Device | undefined {
    const { config, store } = this.parts;
    const url = config.settings.name_url;
    const device = url && !this.stopping.signal.aborted ? store.devices.byKey(key) : undefined;
    const isAskable = device?.serial !== null || !url?.includes('{serial}');
    return device?.status === 'accepted' && device.unnamed && isAskable ? device : undefined;
  }

  private async askUntilAnswered(key: string): Promise<void> {
    let logged: string | undefined;
    for (let delay = FIRST_RETRY_MS; this.unnamed(key); delay = Math.min(2 * delay, LONGEST_RETRY_MS)) {
      const attempt = this.ask(key).then(() => undefined, messageOf);
      if (!logged) this.asking.set(key, Promise.race([attempt, sleep(PATIENCE_MS, 'it is slow', { ref: false })]));
      const problem = await attempt;
      if (problem === undefined) break;
      if (problem !== logged) this.parts.log.warn({ key }, `name_url failed, and is asked again: ${problem}`);
      logged = problem;
      await sleep(delay, undefined, { signal: this.stopping.signal }).catch(() => {});
    }
    this.asking.delete(key);
  }

  private async ask(key: string): Promise<void> {
    const { config, lookups, store, desired } = this.parts;
    const asked = this.unnamed(key);
    if (!asked) return;
    const name = nameIn(await lookups.ask(config.settings.name_url ?? '', asked, TIMEOUT_S));
    // An operator may have been quicker.
    const device = this.unnamed(key);
    if (!device) return;
    store.transaction(() => {
      store.devices.update(key, { unnamed: 0 });
      // Without a token, it was an operator or auto_accept that took its serial on trust.
      grantName(this.parts, device, name, device.token === null);
      desired.invalidate(device);
    });
  }
}

function nameIn(answer: Value): string {
  const name = isDict(answer) ? (answer.get('name') ?? answer.get('hostname')) : answer;
  if (typeof name === 'string' && isHostname(name)) return name;
  throw new PinchError("the answer is not a hostname, nor a mapping with one under 'name' or 'hostname'");
}

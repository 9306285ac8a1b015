// What the device says of itself until it is accepted, and what it does to itself once it has a name.
import { hostname } from 'node:os';
import type { Ask } from '../../protocol/messages.ts';
import { messageOf } from '../../states/errors.ts';
import { setHostname } from '../../states/system/hostname.ts';
import type { Minion } from '../minion.ts';
import { eraseToken } from './boot-file.ts';

type Parts = Pick<Minion, 'config' | 'identity' | 'grains' | 'link' | 'log'>;

export class Enrolment {
  private isTokenErased = false;
  private hostnameFor: string | undefined;

  constructor(private readonly parts: Parts) {}

  introduction(): Pick<Ask<'ready'>, 'wish' | 'hint' | 'token' | 'managesHostname'> {
    const { identity, config } = this.parts;
    const { enrol_token: token, manage_hostname: managesHostname } = config.settings;
    return { wish: identity.wish, hint: identity.hint, token: this.isTokenErased ? undefined : token, managesHostname };
  }

  /** It does not yield, so it is done before any job of the new name can start. */
  onAccepted(id: string): void {
    const { config, log } = this.parts;
    const { enrol_token: token, manage_hostname: managesHostname } = config.settings;
    try {
      if (token && !this.isTokenErased) eraseToken(config, token);
      this.isTokenErased = true;
    } catch (error) {
      log.error(`the enrolment token cannot be erased: ${messageOf(error)}`);
    }
    if (managesHostname && this.hostnameFor !== id) this.takeHostname(id);
  }

  private takeHostname(id: string): void {
    const { config, grains, link, log } = this.parts;
    try {
      const from = hostname();
      if (setHostname(id, config.settings.system_root).length > 0) log.info({ id, from }, 'set the hostname');
      this.hostnameFor = id;
    } catch (error) {
      log.error(`the hostname cannot be set: ${messageOf(error)}`);
    }
    grains.reportChanges(link);
  }
}

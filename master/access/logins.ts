// The logins of MQTT tools and the dashboard.
import { randomBytes } from 'node:crypto';
import { PinchError } from '../../states/errors.ts';
import { sha256 } from '../../states/files/hash.ts';
import type { Master } from '../master.ts';
import type { Login } from '../store/logins.ts';
import type { Caller } from './caller.ts';
import { RateLimit } from './rate-limit.ts';

const NAME = /^[A-Za-z0-9][\w.-]{0,63}$/;

export class Logins {
  private readonly failures = new RateLimit(20, 0.5);

  constructor(private readonly parts: Pick<Master, 'store' | 'events' | 'log'>) {}

  /** Returns the password. It is random and long, so a plain hash keeps it safe. */
  add(login: Omit<Login, 'passwordHash' | 'created'>): string {
    const { logins } = this.parts.store;
    const { name } = login;
    if (!NAME.test(name))
      throw new PinchError("a login's name has up to 64 letters, digits, dots, dashes or underscores");
    if (name === 'master') throw new PinchError("job history keeps the name 'master' for the master itself");
    if (logins.get(name)) throw new PinchError(`there is a login '${name}' already; user.revoke removes it`);
    const password = randomBytes(20).toString('hex');
    logins.add({ ...login, passwordHash: sha256(password), created: Date.now() });
    return password;
  }

  revoke(name: string): void {
    const { store, events } = this.parts;
    const login = store.logins.get(name);
    if (!login) throw new PinchError(`there is no login '${name}'`);
    store.logins.remove(login.name);
    store.afterCommit(() => events.emit('revoked', login.name));
  }

  /** After many wrong passwords for one name from one address, the right one has to wait too. */
  authenticate(name: string, password: string, address = ''): Caller | undefined {
    const attempt = `${address} ${name.slice(0, 64).toLowerCase()}`;
    if (!this.failures.allows(attempt)) return undefined;
    const login = this.parts.store.logins.get(name);
    if (login?.name === name && login.passwordHash === sha256(password)) return login;
    this.failures.take(attempt);
    this.parts.log.warn({ login: login?.name, address }, 'refused a login');
    return undefined;
  }

  /** False once its login has been revoked. */
  isCurrent({ role, name, passwordHash }: Caller): boolean {
    return role === 'local' || (!!passwordHash && this.parts.store.logins.get(name)?.passwordHash === passwordHash);
  }
}

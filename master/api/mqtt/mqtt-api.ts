// The request API for MQTT tools, which log in to the embedded broker.
import { loginName, loginPrincipal, type Principal } from '../../../broker/rights.ts';
import type { ApiRequest } from '../../../protocol/api.ts';
import { BadMessage } from '../../../protocol/errors.ts';
import type { Credentials } from '../../../protocol/login.ts';
import { parseJson } from '../../../protocol/parse.ts';
import { topics } from '../../../protocol/topics.ts';
import { messageOf, PinchError } from '../../../states/errors.ts';
import { sha256 } from '../../../states/files/hash.ts';
import { type Caller, mayReach } from '../../access/caller.ts';
import { mayRun } from '../../access/permissions.ts';
import { RateLimit } from '../../access/rate-limit.ts';
import type { Master } from '../../master.ts';
import { handleRequest } from '../api.ts';
import { masterFunctions } from '../functions/index.ts';
import { type Answer, Exchange } from './exchange.ts';
import { KnownFunctions } from './known-functions.ts';
import { readRequest, transactionOf } from './read-request.ts';

const BURST = 200;
const PER_SECOND = 20;
const MOST_OPEN = 500;
const TRANSACTIONS_KEPT_MS = 7 * 86_400_000;
const LONGEST_KEPT_ANSWER = 256 * 1024;
const UNANSWERED = 'the master stopped during this transaction, so it may have run; see jobs.list_jobs';

interface Open {
  readonly login: string;
  readonly exchange: Exchange;
  /** The tool's leaving ends nothing: `mosquitto_pub` is gone before the answer. */
  readonly stop: AbortController;
  /** Settles once the answer of a recorded transaction is stored. */
  answered?: Promise<void>;
}

export class MqttApi {
  private readonly rate = new RateLimit(BURST, PER_SECOND);
  private readonly open = new Set<Open>();
  private readonly known: KnownFunctions;

  constructor(private readonly master: Master) {
    this.known = new KnownFunctions(master);
    master.events.on('revoked', (name) => {
      master.broker.disconnect(loginName(name));
      for (const { stop } of this.openOf(name)) stop.abort();
    });
  }

  logIn({ username = '', password = '' }: Credentials, address: string | undefined): Principal | undefined {
    const caller = this.master.logins.authenticate(username, password, address);
    if (!caller) return undefined;
    return loginPrincipal({
      name: caller.name,
      mayReach: caller.targets && ((id) => mayReach(caller, id)),
      request: (fun, payload, retain) => void this.receive(caller, fun, payload, retain),
    });
  }

  close(): void {
    for (const { stop } of this.open) stop.abort();
  }

  private openOf(name: string): Open[] {
    return [...this.open].filter(({ login }) => login === name);
  }

  private async receive(caller: Caller, fun: string, payload: Buffer, retain: boolean): Promise<void> {
    const { master } = this;
    const stop = new AbortController();
    const exchange = new Exchange(fun, (message) => {
      if (!stop.signal.aborted) master.broker.publish(topics.response(caller.name), message);
    });
    const open: Open = { login: caller.name, exchange, stop };
    try {
      const text = new TextDecoder().decode(payload).trim() || '{}';
      const data = parseJson(text);
      exchange.transaction = transactionOf(data);
      if (retain) throw new PinchError('a retained request is refused, since it would run again: turn retain off');
      if (!this.rate.take(caller.name) || this.openOf(caller.name).length >= MOST_OPEN) {
        throw new PinchError(`too many requests: a login has ${PER_SECOND} a second, and ${MOST_OPEN} at once`);
      }
      const request = readRequest(fun, data, text);
      this.open.add(open);
      if (!(await this.isNew(open, request))) return;
      if (request.tgt !== undefined && mayRun(caller, fun)) await this.known.require(fun);
      await handleRequest(request, { master, caller, signal: stop.signal, send: (reply) => exchange.relay(reply) });
    } catch (error) {
      const message = `${error instanceof BadMessage ? 'bad request: ' : ''}${messageOf(error)}`;
      exchange.relay({ type: 'error', message });
    } finally {
      this.open.delete(open);
    }
  }

  /** Records a transaction before it runs. One that is known gets its first answer again. */
  private async isNew(open: Open, request: ApiRequest): Promise<boolean> {
    const { store } = this.master;
    const { login, exchange } = open;
    const declared = request.tgt === undefined ? masterFunctions.get(request.fun) : undefined;
    if (exchange.transaction === undefined || declared?.readOnly) return true;
    const [id, hash] = [String(exchange.transaction), sha256(JSON.stringify(request))];
    store.logins.forgetTransactions(Date.now() - TRANSACTIONS_KEPT_MS);
    if (store.logins.beginTransaction(login, id, hash)) {
      open.answered = new Promise((resolve) => {
        exchange.onAnswer = (answer): void => {
          exchange.onAnswer = () => {};
          resolve();
          store.logins.answerTransaction(login, id, keptForm(answer, declared?.only !== undefined));
        };
      });
      await store.durable();
      return true;
    }
    await this.openOf(login).find((other) => other.answered && String(other.exchange.transaction) === id)?.answered;
    const first = store.logins.transaction(login, id);
    if (first?.request !== hash) throw new PinchError(`the transaction '${id}' was used for another request`);
    const answer: Answer = first.answer ? JSON.parse(first.answer) : { type: 'answer', error: UNANSWERED };
    exchange.answer({ ...answer, repeated: true });
    return false;
  }
}

/** Data that is large or secret is not kept. */
function keptForm(answer: Answer, isSecret: boolean): string {
  const whole = JSON.stringify(answer);
  if (!isSecret && whole.length <= LONGEST_KEPT_ANSWER) return whole;
  return JSON.stringify({ type: 'answer', error: answer.error, data: null } satisfies Answer);
}

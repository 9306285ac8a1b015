// The replies to one request, as an MQTT tool gets them: one answer, then for a job its results and a last word.
import type { ApiReply } from '../../../protocol/api.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { MqttResponse } from '../../../protocol/public.ts';
import { toPlain, unpack } from '../../../states/values/pack.ts';

type Body<Response = MqttResponse> = Response extends unknown
  ? Omit<Response, 'status' | 'fun' | 'transaction'>
  : never;
export type Answer = Extract<Body, { type: 'answer' }>;

const TOO_LARGE = `is larger than the ${LIMITS.reply} bytes of one message`;

export class Exchange {
  transaction: MqttResponse['transaction'];
  /** Hears of the answer as it goes out. */
  onAnswer: (answer: Answer) => void = () => {};
  private answered = false;
  private readonly notices: string[] = [];
  private readonly outcomes: Record<string, number> = {};

  constructor(
    private readonly fun: string,
    private readonly publish: (message: string) => void,
  ) {}

  relay(reply: ApiReply): void {
    switch (reply.type) {
      case 'job': {
        const { type: _, async: __, expected, ...job } = reply;
        if (job.away.length > 0) this.outcomes.away = job.away.length;
        this.answer({ type: 'answer', data: { ...job, minions: expected } });
        return;
      }
      case 'result':
        this.result(reply);
        return;
      case 'notice':
        if (this.answered) this.send({ type: 'notice', data: { text: reply.text } });
        else this.notices.push(reply.text);
        return;
      case 'done':
        this.end(reply.failed ? `${this.fun} did not succeed` : undefined, toPlain(unpack(reply.data)));
        return;
      case 'error':
        this.end(reply.message);
    }
  }

  answer(answer: Answer): void {
    const whole = this.notices.length > 0 ? { ...answer, notices: this.notices } : answer;
    this.answered = true;
    this.onAnswer(whole);
    if (!this.send(whole)) this.send({ type: 'answer', error: `it ran, but its answer ${TOO_LARGE}: ask for less` });
  }

  private end(error: string | undefined, data?: unknown): void {
    if (this.answered) this.send({ type: 'done', error, data: this.outcomes });
    else this.answer({ type: 'answer', error, data });
  }

  private result({ id, jid, outcome, retcode, return: packed }: Extract<ApiReply, { type: 'result' }>): void {
    this.outcomes[outcome] = (this.outcomes[outcome] ?? 0) + 1;
    const data = { id, jid, outcome, retcode };
    const returned = toPlain(unpack(packed));
    const detail = typeof returned === 'string' && returned ? `: ${returned.slice(0, 300)}` : '';
    const error = outcome === 'succeeded' ? undefined : `${outcome} on ${id}${detail}`;
    if (this.send({ type: 'result', error, data: { ...data, return: returned } })) return;
    this.send({ type: 'result', data, error: `the result ${TOO_LARGE}; see pinch-run jobs.lookup_jid ${jid}` });
  }

  /** Returns false if the message is too large. */
  private send(body: Body): boolean {
    const { fun, transaction } = this;
    const status = body.error === undefined ? 'ok' : 'error';
    const message = JSON.stringify({ status, transaction, fun, ...body } satisfies MqttResponse);
    if (Buffer.byteLength(message) > LIMITS.reply) return false;
    this.publish(message);
    return true;
  }
}

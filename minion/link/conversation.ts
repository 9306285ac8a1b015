// Requests and their answers within one session.
import { LIMITS } from '../../protocol/limits.ts';
import { type Answer, type Ask, Downward, type Notice, REQUESTS, type RequestType } from '../../protocol/messages.ts';
import { conform, excessOf } from '../../protocol/parse.ts';
import type { Session } from '../../protocol/session.ts';

/** There is no session, or it ended before the answer came. The request may or may not have been carried out. */
export class LinkDown extends Error {
  constructor() {
    super('the master is out of reach');
  }
}

/** The master said no. */
export class Refused extends Error {}

export type Answered<T extends RequestType> = Answer<T> & { readonly body: Buffer };

interface Open {
  readonly type: RequestType;
  resolve(answered: never): void;
  reject(error: Error): void;
}

export interface Wire {
  /** How long a request may go without any word before the master is asked whether it is there, and as long again. */
  readonly patienceMs: number;
  /** Calls back when the socket has room for more. */
  send(frame: Buffer, sent: () => void): void;
  onNotice(notice: Notice): void;
  onQuiet(): void;
  onSilence(): void;
}

export class Conversation {
  private readonly open = new Map<number, Open>();
  private asked = 0;
  private readonly unsent: Buffer[] = [];
  private silence: NodeJS.Timeout | undefined;
  private quiet = false;

  constructor(
    private readonly session: Session,
    private readonly wire: Wire,
  ) {}

  request<T extends RequestType>(type: T, ask: Ask<T>): Promise<Answered<T>> {
    return new Promise((resolve, reject) => {
      const excess = excessOf(ask, LIMITS.message);
      if (excess) throw new Refused(`the master takes nothing that is ${excess}`);
      const n = this.asked++;
      const frames = this.session.write({ n, type, ask });
      this.open.set(n, { type, resolve, reject });
      this.silence ??= setTimeout(() => this.noteSilence(), this.wire.patienceMs);
      if (this.unsent.push(...frames) === frames.length) this.sendNext();
    });
  }

  /** Throws if the frame is bad, or if one before it was lost. */
  receive(frame: Buffer): void {
    const received = this.session.read(frame, LIMITS.message);
    this.silence?.refresh();
    this.quiet = false;
    if (!received) return;
    const message = conform(Downward, received.message);
    if (message.type === 'answer' || message.type === 'refusal') this.settle(message, received.body);
    else this.wire.onNotice(message);
  }

  private settle(message: Exclude<Downward, Notice>, body: Buffer): void {
    const open = this.open.get(message.n);
    if (!open) return;
    if (message.type === 'refusal') open.reject(new Refused(message.reason));
    else open.resolve({ ...conform(REQUESTS[open.type].answer, message.answer), body } as never);
    this.open.delete(message.n);
    if (this.open.size === 0) this.expectNothing();
  }

  end(): void {
    this.expectNothing();
    for (const { reject } of this.open.values()) reject(new LinkDown());
    this.open.clear();
    this.unsent.length = 0;
  }

  /** One frame at a time, so that a keepalive does not wait behind a long upload. */
  private sendNext(): void {
    const [frame] = this.unsent;
    if (!frame) return;
    this.wire.send(frame, () => {
      this.unsent.shift();
      if (this.unsent.length === 0) return;
      this.silence?.refresh();
      this.sendNext();
    });
  }

  private noteSilence(): void {
    const wasQuiet = this.quiet;
    this.quiet = true;
    this.silence?.refresh();
    if (wasQuiet) this.wire.onSilence();
    else this.wire.onQuiet();
  }

  private expectNothing(): void {
    clearTimeout(this.silence);
    this.silence = undefined;
  }
}

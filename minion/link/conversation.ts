// Requests and their answers within one session.
import { LIMITS } from '../../protocol/limits.ts';
import { type Answer, type Ask, Downward, type Notice, REQUESTS, type RequestType } from '../../protocol/messages.ts';
import { conform } from '../../protocol/parse.ts';
import type { Session } from '../../protocol/session.ts';

/** A request may take the master a while, but not without any word from it. */
const SILENCE_LIMIT_MS = 60_000;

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
  send(frame: Buffer): void;
  onNotice(notice: Notice): void;
  onSilence(): void;
}

export class Conversation {
  private readonly open = new Map<number, Open>();
  private asked = 0;
  private silence: NodeJS.Timeout | undefined;

  constructor(
    private readonly session: Session,
    private readonly wire: Wire,
  ) {}

  request<T extends RequestType>(type: T, ask: Ask<T>): Promise<Answered<T>> {
    return new Promise((resolve, reject) => {
      const n = this.asked++;
      const frames = this.session.write({ n, type, ask });
      this.open.set(n, { type, resolve, reject });
      // A long upload gets more time.
      this.expectWord(SILENCE_LIMIT_MS + frames.length * 5000);
      for (const frame of frames) this.wire.send(frame);
    });
  }

  /** Throws if the frame is bad, or if one before it was lost. */
  receive(frame: Buffer): void {
    const received = this.session.read(frame, LIMITS.message);
    this.silence?.refresh();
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
  }

  private expectWord(withinMs: number): void {
    this.silence ??= setTimeout(() => this.wire.onSilence(), withinMs);
  }

  private expectNothing(): void {
    clearTimeout(this.silence);
    this.silence = undefined;
  }
}

// The nonce exchange that opens a session: a signed hello, and a signed welcome that quotes it.
import * as v from 'valibot';
import { BadMessage } from './errors.ts';
import { deriveKey, EphemeralKey, type KeyPair, PublicKey } from './keys.ts';
import { Binding } from './messages.ts';
import { Session } from './session.ts';
import { openDocument, signDocument } from './signed.ts';
import { followChain, KeyChain } from './trust.ts';

const Short = v.pipe(v.string(), v.maxLength(100));
const Hello = v.object({ key: Short, nonce: Short, connection: Short });
const News = v.object({
  /** Absent for a key that the master has never seen. */
  status: v.optional(Binding.entries.status),
  /** Over how many milliseconds the fleet should spread its return after an outage. */
  spread: v.pipe(v.number(), v.minValue(0)),
});
export type News = v.InferOutput<typeof News>;
const Welcome = v.object({ chain: KeyChain, nonce: Short, answers: Short, ...News.entries });

export interface MasterKeys {
  readonly current: KeyPair;
  readonly chain: KeyChain;
}

/** The device's side. */
export class Handshake {
  readonly hello: string;
  private readonly ephemeral = new EphemeralKey();

  /** `connection` names the MQTT connection, as its last will does. */
  constructor(
    private readonly device: KeyPair,
    private readonly trusted: string,
    connection: string,
  ) {
    // It has no recipient, as the master may have a newer key by now. It grants nothing without the welcome.
    const body = { key: device.public.text, nonce: this.ephemeral.nonce, connection };
    this.hello = signDocument(device, undefined, 'hello', body);
  }

  finish(welcomeText: string): News & { readonly session: Session; readonly master: PublicKey } {
    const sender = ({ chain }: { chain: KeyChain }): PublicKey => followChain(chain, this.trusted);
    const recipient = this.device.fingerprint;
    const welcome = openDocument(welcomeText, { type: 'welcome', schema: Welcome, recipient, sender });
    if (welcome.answers !== this.ephemeral.nonce) throw new BadMessage('it answers another hello');
    const master = sender(welcome);
    const [up, down] = sessionKeys(this.ephemeral.agree(welcome.nonce), recipient, master.fingerprint);
    return { session: new Session(up, down), master, status: welcome.status, spread: welcome.spread };
  }
}

export interface Greeting {
  readonly welcome: string;
  /** It counts only once the device has used it: a hello alone may be a replay. */
  readonly session: Session;
  readonly device: PublicKey;
  readonly connection: string;
}

/** The master's side. `fingerprint` is that of the topic on which the hello came. */
export function answerHello(
  { current, chain }: MasterKeys,
  fingerprint: string,
  helloText: string,
  news: News,
): Greeting {
  const sender = ({ key }: { key: string }): PublicKey => new PublicKey(key);
  const hello = openDocument(helloText, { type: 'hello', schema: Hello, recipient: undefined, sender });
  const device = sender(hello);
  if (device.fingerprint !== fingerprint) throw new BadMessage("it came on another key's topic");
  // Throws for a new key that nothing can be sealed to, which must never be accepted.
  if (news.status === undefined) current.sharedKey(device);
  const ephemeral = new EphemeralKey();
  const [up, down] = sessionKeys(ephemeral.agree(hello.nonce), fingerprint, current.fingerprint);
  const welcome = signDocument(current, fingerprint, 'welcome', {
    ...news,
    chain,
    nonce: ephemeral.nonce,
    answers: hello.nonce,
  });
  return { welcome, session: new Session(down, up), device, connection: hello.connection };
}

function sessionKeys(secret: Buffer, device: string, master: string): [up: Buffer, down: Buffer] {
  return [deriveKey(secret, `session ${device} to ${master}`), deriveKey(secret, `session ${master} to ${device}`)];
}

// An ordered, authenticated, encrypted stream of messages over one topic each way.
import { compress, decompress, decrypt, encrypt, NONCE_BYTES } from './cipher.ts';
import { BadMessage } from './errors.ts';
import { describeSize, LIMITS } from './limits.ts';
import { parseJson } from './parse.ts';

// A frame is: marker, flags, a 48-bit counter, ciphertext. The header is the nonce, so it cannot be altered.
const FRAME_MARKER = 1;
const HEADER_BYTES = 8;
const LAST = 1;
const COMPRESSED = 2;
const WORTH_COMPRESSING = 400;
const NEWLINE = 0x0a;

/** Asks the device for a new handshake. It needs no signature, since it can cause nothing else. */
export const RESET = Buffer.of(0);

/** A frame was lost on the way, so the session cannot go on. */
export class SessionBroken extends Error {}

/** The other side has gone past a limit, which ends the session. */
export class PastLimit extends SessionBroken {}

export interface Received {
  readonly message: unknown;
  readonly body: Buffer;
}

export function isFrame(payload: Buffer): boolean {
  return payload[0] === FRAME_MARKER;
}

export class Session {
  private sent = 0;
  private received = 0;
  private parts: Buffer[] = [];

  constructor(
    private readonly sendKey: Buffer,
    private readonly receiveKey: Buffer,
  ) {}

  /** The frames of a message: a line of JSON, then any bytes. */
  write(message: object, body?: Buffer): Buffer[] {
    const line = Buffer.from(`${JSON.stringify(message)}\n`);
    const plain = body ? Buffer.concat([line, body]) : line;
    const packed = plain.length >= WORTH_COMPRESSING ? compress(plain) : plain;
    const [data, flags] = packed.length < plain.length ? [packed, COMPRESSED] : [plain, 0];
    const frames: Buffer[] = [];
    for (let start = 0; start < data.length; start += LIMITS.frame) {
      const end = start + LIMITS.frame;
      const nonce = Buffer.alloc(NONCE_BYTES);
      nonce.writeUInt8(FRAME_MARKER, 0);
      nonce.writeUInt8(end >= data.length ? flags | LAST : flags, 1);
      nonce.writeUIntBE(this.sent++, 2, 6);
      const sealed = encrypt(this.sendKey, nonce, data.subarray(start, end));
      frames.push(Buffer.concat([nonce.subarray(0, HEADER_BYTES), sealed]));
    }
    return frames;
  }

  /** Returns a message once its last frame is in. A forged or repeated frame throws and changes nothing. */
  read(frame: Buffer, maxBytes: number): Received | undefined {
    const nonce = Buffer.concat([frame.subarray(0, HEADER_BYTES)], NONCE_BYTES);
    const part = decrypt(this.receiveKey, nonce, frame.subarray(HEADER_BYTES));
    const counter = nonce.readUIntBE(2, 6);
    if (counter < this.received) throw new BadMessage('it is a replay');
    if (counter > this.received) throw new SessionBroken('a message was lost');
    this.received += 1;
    if (part.length > LIMITS.frame || this.parts.length * LIMITS.frame + part.length > maxBytes) {
      throw new PastLimit(`a message is larger than ${describeSize(maxBytes)}`);
    }
    this.parts.push(part);
    const flags = nonce.readUInt8(1);
    if (!(flags & LAST)) return undefined;
    const data = Buffer.concat(this.parts.splice(0));
    const plain = flags & COMPRESSED ? expand(data, maxBytes) : data;
    const lineEnd = plain.indexOf(NEWLINE);
    return { message: parseJson(plain.toString('utf8', 0, lineEnd)), body: plain.subarray(lineEnd + 1) };
  }
}

/** Its frames were genuine, so dropping it alone would leave the sender waiting for an answer. */
function expand(data: Buffer, maxBytes: number): Buffer {
  try {
    return decompress(data, maxBytes);
  } catch {
    throw new PastLimit(`a message is damaged, or larger than ${describeSize(maxBytes)}`);
  }
}

// The device's key, and what it remembers of its master.
import { hostname } from 'node:os';
import { join } from 'node:path';
import { KeyPair, readFingerprint } from '../protocol/keys.ts';
import type { Binding } from '../protocol/messages.ts';
import { messageOf, PinchError } from '../states/errors.ts';
import { readRecord, writeRecord } from '../states/system/record.ts';
import { identityFile, type MinionConfig } from './config.ts';
import type { Board } from './enrol/boards.ts';

const GENERIC_HOSTNAME = /^(?:raspberrypi|raspberry|localhost|debian|ubuntu|dietpi|new-[\da-f]{8,})$/i;
const SAVE_AGAIN_MS = 10_000;

interface Stored {
  readonly seed: string;
  /** The `master_finger` under which the rest was learnt, and the newest key that followed from it. */
  readonly pinned: string;
  readonly master: string;
  readonly binding?: Binding;
  /** Of the board that it belongs to. */
  readonly serial?: string;
}

export function readIdentity(file: string): Stored | undefined {
  return readRecord<Stored>(file);
}

export function ownFingerprint(config: MinionConfig): string {
  const found = readIdentity(identityFile(config));
  if (!found) throw new PinchError('this device has no key yet: the minion makes one when it first starts');
  return new KeyPair(found.seed).fingerprint;
}

export class Identity {
  readonly keys: KeyPair;
  private readonly file: string;
  private stored: Stored;
  private retry: NodeJS.Timeout | undefined;

  constructor(
    private readonly config: MinionConfig,
    private readonly board: Board,
    private readonly onFault: (message: string) => void,
  ) {
    const pinned = pinnedFingerprint(config);
    this.file = identityFile(config);
    const found = readIdentity(this.file);
    this.keys = new KeyPair(found?.seed);
    this.stored = found?.pinned === pinned ? found : { ...found, seed: this.keys.seed, pinned, master: pinned };
    if (!found) writeRecord(this.file, { ...this.stored, serial: board.serial });
    if (board.serial !== undefined && found?.serial === undefined) this.remember({ serial: board.serial });
  }

  /** The fingerprint of the only master that it trusts. */
  get master(): string {
    return this.stored.master;
  }

  get binding(): Binding | undefined {
    return this.stored.binding;
  }

  get wish(): string | undefined {
    const name = hostname();
    return this.config.settings.id ?? (GENERIC_HOSTNAME.test(name) ? undefined : name);
  }

  get hint(): string | undefined {
    return this.board.hint;
  }

  get id(): string {
    return this.binding?.id ?? this.wish ?? hostname();
  }

  /** The master tells both again at each connection, so a disk that cannot be written is no reason to stop. */
  remember(changes: Pick<Partial<Stored>, 'master' | 'binding' | 'serial'>): void {
    const before = JSON.stringify(this.stored);
    this.stored = { ...this.stored, ...changes };
    if (JSON.stringify(this.stored) !== before) this.save();
  }

  private save(isRetry = false): void {
    clearTimeout(this.retry);
    try {
      writeRecord(this.file, this.stored);
    } catch (error) {
      if (!isRetry) this.onFault(messageOf(error));
      this.retry = setTimeout(() => this.save(true), SAVE_AGAIN_MS).unref();
    }
  }
}

/** The key, if one has been made, and the master that it trusts. It writes nothing. */
export function peekIdentity(config: MinionConfig): { keys?: KeyPair; master: string } {
  const pinned = pinnedFingerprint(config);
  const found = readIdentity(identityFile(config));
  return { keys: found && new KeyPair(found.seed), master: found?.pinned === pinned ? found.master : pinned };
}

export function pinnedFingerprint({ settings, dir }: MinionConfig): string {
  const fingerprint = readFingerprint(settings.master_finger ?? '');
  if (fingerprint) return fingerprint;
  const problem = settings.master_finger === undefined ? 'is not set' : 'must be 64 hex digits';
  const reason = `'master_finger' ${problem}, so no master can be trusted; 'pinch-key -F master' prints it`;
  throw new PinchError(reason, { file: join(dir, 'minion') });
}

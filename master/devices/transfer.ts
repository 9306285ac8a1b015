// Serves state files by hash. Pillar is in another folder, which nothing here can open.
import { closeSync, openSync, readSync } from 'node:fs';
import { LIMITS } from '../../protocol/limits.ts';
import type { Ask } from '../../protocol/messages.ts';
import { PinchError } from '../../states/errors.ts';
import type { ObjectFolder } from '../../states/files/objects.ts';
import { objectsOf, readObject } from '../../states/files/snapshot.ts';
import type { Answered } from './links.ts';

const REMEMBERED_LISTS = 16;

export class Transfer {
  /** A fleet asks for the same few differences. */
  private readonly lists = new Map<string, readonly { hash: string; size: number }[]>();

  private last: { readonly name: string; readonly answered: Answered } | undefined;

  constructor(private readonly objects: ObjectFolder) {}

  snapshot(ask: Ask<'snapshot'>): Answered {
    const name = JSON.stringify(ask);
    if (this.last?.name !== name) this.last = { name, answered: this.readPart(ask) };
    return this.last.answered;
  }

  private readPart({ root, have, skip, limit }: Ask<'snapshot'>): Answered {
    const list = this.smallObjects(root, have);
    const parts: Buffer[] = [];
    let room = Math.min(limit, LIMITS.transfer);
    for (const { hash, size } of list.slice(skip)) {
      if (size > room && parts.length > 0) break;
      parts.push(readObject(this.objects, hash));
      room -= size;
    }
    const more = skip + parts.length < list.length;
    return { answer: { sizes: parts.map(({ length }) => length), more }, body: Buffer.concat(parts) };
  }

  slices({ wanted, limit }: Ask<'objects'>): Answered {
    const body = Buffer.alloc(Math.min(limit, LIMITS.transfer));
    const sizes: number[] = [];
    let filled = 0;
    for (const { hash, offset } of wanted) {
      if (filled === body.length) break;
      if (!this.objects.has(hash)) throw new PinchError(`the master no longer has object ${hash.slice(0, 12)}`);
      const descriptor = openSync(this.objects.path(hash), 'r');
      try {
        sizes.push(readSync(descriptor, body, filled, body.length - filled, offset));
      } finally {
        closeSync(descriptor);
      }
      filled += sizes.at(-1) ?? 0;
    }
    return { answer: { sizes }, body: body.subarray(0, filled) };
  }

  private smallObjects(root: string, have: string | undefined): readonly { hash: string; size: number }[] {
    const name = `${root} ${have}`;
    const list =
      this.lists.get(name) ?? objectsOf(this.objects, root, have).filter(({ size }) => size <= LIMITS.smallFile);
    const [oldest] = this.lists.keys();
    if (oldest && this.lists.size >= REMEMBERED_LISTS) this.lists.delete(oldest);
    this.lists.set(name, list);
    return list;
  }
}

import type { Master } from '../master.ts';
import type { Answer } from './http.ts';

/** Anyone may ask, so asking often must not wear the disk. */
const REUSE_MS = 2000;

export function healthCheck({ store }: Pick<Master, 'store'>): () => Promise<Answer> {
  let last: { readonly at: number; readonly writable: Promise<boolean> } | undefined;
  return async () => {
    if (!last || performance.now() - last.at > REUSE_MS) last = { at: performance.now(), writable: store.isWritable() };
    return (await last.writable) ? { body: 'ok\n' } : { status: 503, body: 'the store cannot be written\n' };
  };
}

import { isUtf8 } from 'node:buffer';
import type { Context } from '../context.ts';
import { PinchError } from '../errors.ts';

/** A text file from the tree of `context.saltenv`. */
export function readTemplate(context: Context, path: string): { text: string; file: string; path: string } | undefined {
  const bytes = context.files.read(context.saltenv, path);
  if (!bytes) return undefined;
  if (!isUtf8(bytes)) throw new PinchError('the file is not saved as UTF-8', { file: path });
  return { text: new TextDecoder().decode(bytes), file: path, path };
}

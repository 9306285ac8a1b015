import type { Context } from '../context.ts';
import { decodeUtf8 } from '../text/utf8.ts';

/** A text file from the tree of `context.saltenv`. */
export function readTemplate(context: Context, path: string): { text: string; file: string; path: string } | undefined {
  const bytes = context.files.read(context.saltenv, path);
  return bytes && { text: decodeUtf8(bytes, path), file: path, path };
}

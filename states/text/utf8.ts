import { isUtf8 } from 'node:buffer';
import { PinchError } from '../errors.ts';

/** The text of a file that a person wrote, without its byte-order mark. */
export function decodeUtf8(bytes: Uint8Array, file: string): string {
  const text = new TextDecoder().decode(bytes);
  if (isUtf8(bytes)) return text;
  const line = text.slice(0, text.indexOf('\ufffd')).split('\n').length;
  throw new PinchError('the file is not saved as UTF-8', { file, line });
}

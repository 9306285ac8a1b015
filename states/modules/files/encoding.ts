// The `encoding` of a managed file.
import { PinchError } from '../../errors.ts';
import { defaulted, oneOf, optional, text } from '../../params.ts';
import { encodeText } from '../../system/text-file.ts';

export const encodingParams = {
  encoding: optional(text, 'utf-8 (the default), utf-8-sig, utf-16, utf-16-le, utf-16-be, latin-1 or ascii.'),
  encoding_errors: defaulted(oneOf('strict', 'ignore', 'replace'), 'strict', 'What to do if it lacks a character.'),
};

const BYTE_ORDER_MARK = '\ufeff';

export function encodeAs(content: string, encoding = 'utf-8', errors = 'strict'): Buffer {
  const narrow = (foreign: RegExp): Buffer => {
    if (errors === 'strict' && content.search(foreign) !== -1) {
      throw new PinchError(`the content has a character that ${encoding} lacks`);
    }
    return Buffer.from(content.replace(foreign, errors === 'replace' ? '?' : ''), 'latin1');
  };
  switch (encoding.toLowerCase().replace(/[-_]/g, '')) {
    case 'utf8':
      return encodeText(content);
    case 'utf8sig':
      return encodeText(BYTE_ORDER_MARK + content);
    case 'utf16':
      return Buffer.from(BYTE_ORDER_MARK + content, 'utf16le');
    case 'utf16le':
      return Buffer.from(content, 'utf16le');
    case 'utf16be':
      return Buffer.from(content, 'utf16le').swap16();
    case 'latin1':
    case 'iso88591':
      return narrow(/[^\0-\xff]/gu);
    case 'ascii':
      return narrow(/[^\0-\x7f]/gu);
    default:
      throw new PinchError(`the encoding '${encoding}' is not supported`);
  }
}

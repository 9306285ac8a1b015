import { isUtf8 } from 'node:buffer';
import { PinchError } from '../../errors.ts';
import { encodeAs } from '../../modules/files/encoding.ts';
import { entryOf } from './builtin.ts';

type Codec = 'utf8' | 'ascii' | 'latin1' | 'utf16le';

const CODECS: Readonly<Record<string, Codec>> = {
  utf8: 'utf8',
  ascii: 'ascii',
  usascii: 'ascii',
  latin1: 'latin1',
  iso88591: 'latin1',
  utf16le: 'utf16le',
};

export function decode(bytes: Uint8Array, encoding: string, errors: string): string {
  const codec = codecOf(encoding);
  const text = Buffer.from(bytes).toString(codec === 'ascii' ? 'latin1' : codec);
  const invalid = codec === 'ascii' ? /[\x80-\xff]/g : codec === 'utf8' && !isUtf8(bytes) ? /\ufffd/g : undefined;
  return invalid ? text.replace(invalid, () => substitute(checked(errors), encoding)) : text;
}

function codecOf(encoding: string): Codec {
  const codec = entryOf(CODECS, encoding.toLowerCase().replace(/[-_]/g, ''));
  if (!codec)
    throw new PinchError(`the encoding '${encoding}' is not supported; use utf-8, utf-16-le, ascii or latin-1`);
  return codec;
}

function substitute(errors: string, encoding: string): string {
  if (errors === 'strict') throw new PinchError(`the bytes are not valid ${encoding}`);
  return errors === 'replace' ? '\ufffd' : '';
}

export function encode(text: string, encoding: string, errors: string): Buffer {
  return encodeAs(text, encoding, checked(errors));
}

function checked(errors: string): string {
  if (/^(?:strict|ignore|replace)$/.test(errors)) return errors;
  throw new PinchError(`errors='${errors}' is not supported; use strict, ignore or replace`);
}

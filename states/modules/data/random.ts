import { randomInt } from 'node:crypto';
import { defineFunction, type Module } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { anything, defaulted, flag, integer, listOf, oneOf, optional, required, text } from '../../params.ts';
import { encodeBase64, hexDigest } from '../../text/digest.ts';
import { Random, randomSample } from '../../values/random.ts';
import { textOrBinary } from './hashutil.ts';

const MAX_LENGTH = 1_000_000;
const ALPHABETS = {
  lowercase: 'abcdefghijklmnopqrstuvwxyz',
  uppercase: 'ABCDEFGHIJKLMNOPQRSTUVWXYZ',
  digits: '0123456789',
  punctuation: '!"#$%&\'()*+,-./:;<=>?@[\\]^_`{|}~',
  whitespace: ' \t\n\r\v\f',
};

const seed = optional(anything, 'Makes the result the same each time, and the same as in Salt.');
const items = required(listOf(anything), 'The items.');

export function randomText(length: number, alphabet: string): string {
  const characters = Array.from(alphabet);
  if (characters.length === 0) throw new PinchError('there are no characters to draw from');
  if (length > MAX_LENGTH) throw new PinchError(`random text may have at most ${MAX_LENGTH} characters`);
  return Array.from({ length }, () => characters[randomInt(characters.length)]).join('');
}

export const randomModule: Module = {
  functions: [
    defineFunction({
      name: 'random.get_str',
      doc: 'Random text, fit for a password.',
      params: {
        length: defaulted(integer, 20, 'How many characters.'),
        chars: optional(text, 'The characters to draw from, in place of the kinds below.'),
        lowercase: defaulted(flag, true, 'Draws from a to z.'),
        uppercase: defaulted(flag, true, 'Draws from A to Z.'),
        digits: defaulted(flag, true, 'Draws from 0 to 9.'),
        punctuation: defaulted(flag, true, 'Draws from ASCII punctuation.'),
        whitespace: defaulted(flag, false, 'Draws from white space.'),
        printable: defaulted(flag, false, 'Draws from all five kinds.'),
      },
      run(args) {
        const kinds = (Object.keys(ALPHABETS) as (keyof typeof ALPHABETS)[]).filter(
          (kind) => args.printable || args[kind],
        );
        return randomText(
          args.length,
          (!args.printable && args.chars) || kinds.map((kind) => ALPHABETS[kind]).join(''),
        );
      },
    }),
    defineFunction({
      name: 'random.rand_int',
      doc: 'A whole number in a range.',
      params: { start: defaulted(integer, 1, 'The least.'), end: defaulted(integer, 10, 'The greatest.'), seed },
      run: (args) => args.start + new Random(args.seed).below(args.end - args.start + 1),
    }),
    defineFunction({
      name: 'random.seed',
      doc: 'A whole number from 0 that is always the same for this device.',
      params: {
        range: defaulted(integer, 10, 'The number stays below this.'),
        hash: optional(anything, "The seed, in place of the device's ID."),
      },
      run: ({ range, hash }, { opts }) => new Random(hash ?? opts.get('id')).below(range),
    }),
    defineFunction({
      name: 'random.sample',
      doc: 'Some of the items of a list.',
      params: { value: items, size: required(integer, 'How many.'), seed },
      run: (args) => randomSample(args.value, args.size, args.seed),
    }),
    defineFunction({
      name: 'random.shuffle',
      doc: 'The items of a list in random order.',
      params: { value: items, seed },
      run: (args) => randomSample(args.value, args.value.length, args.seed),
    }),
    defineFunction({
      name: 'random.hash',
      doc: 'A hash, in hex.',
      params: { value: required(textOrBinary, 'The input.'), algorithm: defaulted(text, 'sha512', 'The hash.') },
      run: ({ value, algorithm }) => hexDigest(value, algorithm),
    }),
    defineFunction({
      name: 'random.str_encode',
      doc: 'Text as base64.',
      params: {
        value: required(textOrBinary, 'The input.'),
        encoder: defaulted(oneOf('base64'), 'base64', 'The encoding.'),
      },
      run: ({ value }) => encodeBase64(value),
    }),
  ],
};

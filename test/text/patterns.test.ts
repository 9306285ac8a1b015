import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { globMatch } from '../../states/text/glob.ts';
import { escapeRegex, regexMatch, regexSub } from '../../states/text/regex.ts';
import { endsCleanly, SEEDED, textOf } from '../support/values.ts';

test.each([
  ['(?P<key>\\w+)=(?P=key)', '\\g<key>', 'é=é a=b', 'é a=b'],
  ['a$', '-', 'a\na\n', 'a\n-\n'],
  ['a\\Z', '-', 'a\n', 'a\n'],
  ['(?m)^.*$', '[\\g<0>]', 'a\r\nb', '[a\r]\n[b]'],
  ['(?x) a \\  b # note', '-', 'a b', '-'],
  ['(?i:a)b', '-', 'Ab AB', '- AB'],
  ['[^\\W\\d]+', '-', 'né1_', '-1-'],
  ['\\bé', '-', 'é né', '- né'],
  ['a{,2}}', '-', 'aaa}', 'a-'],
  ['^|\\w+', '-', 'ab c', '-- -'],
  ['\\B', '-', 'a🌡', 'a🌡-'],
  ['(a)|b', '<\\1$&\\n>', 'b', '<$&\n>'],
])('replaces %s as Python does', (pattern, replacement, text, expected) => {
  expect(regexSub(pattern, replacement, text).text).toBe(expected);
});

test.each([
  ['(a)?(?(1)b|c)', '', /conditional/],
  ['(?>a)', '', /atomic/],
  ['(a)?\\1', '', /may not have matched/],
  ['(a*?)+', '', /prefers to match nothing/],
  ['(?:(a)|b)+', '\\1', /not supported/],
  ['\\p{L}', '', /escape \\p/],
  ['(a', '', /never closed/],
  ['a', '\\2', /no group '2'/],
])('refuses %s by name', (pattern, replacement, message) => {
  expect(() => regexSub(pattern, replacement, 'ab')).toThrow(message);
});

test('escaped text matches itself', async () => {
  await fc.assert(
    fc.property(
      fc.string({ unit: 'grapheme-ascii' }),
      (text) => regexMatch(escapeRegex(text), text, 'x')?.[0] === text,
    ),
    SEEDED,
  );
});

test('no pattern or replacement crashes the translator', async () => {
  const pattern = textOf([...'a1🌡()[]{}*+?|^$\\-,#', '(?', '(?i)', '(?P<n>', '\\b', '\\W', '(?<='], 8);
  await fc.assert(
    fc.property(pattern, pattern, (one, other) => endsCleanly(() => regexSub(one, other, 'a1 🌡\n'))),
    { ...SEEDED, numRuns: 3000 },
  );
});

test.each([
  ['pi-[0-9]?', 'pi-1a', true],
  ['[!a-c]*', 'bench', false],
  ['[]x]', ']', true],
  ['a[b', 'a[b', true],
  ['a\\*', 'a\\/b', true],
  ['?', '🌡', true],
  ['PI*', 'pi', false],
  [`${'*a'.repeat(40)}b`, 'a'.repeat(200), false],
])('the glob %s against %s', (pattern, text, expected) => {
  expect(globMatch(pattern, text)).toBe(expected);
});

test('stars and question marks mean what they do in a regular expression', async () => {
  await fc.assert(
    fc.property(
      textOf([...'ab*?'], 6),
      textOf([...'ab'], 6),
      (pattern, text) =>
        globMatch(pattern, text) === new RegExp(`^${pattern.replaceAll('?', '.').replaceAll('*', '.*')}$`).test(text),
    ),
    SEEDED,
  );
});

test('a search that would take for ever is ended, and a long one with many matches is not', () => {
  expect(() => regexSub('(a+)+$', '', `${'a'.repeat(60)}b`)).toThrow('takes too long');
  expect(regexSub('(?:(\\w+)=)+', '\\1:', 'key=1\n'.repeat(50_000)).count).toBe(50_000);
});

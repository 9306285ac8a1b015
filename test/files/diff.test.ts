import { applyPatch } from 'diff';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { holdsWords } from '../../states/modules/files/append.ts';
import { describeChange } from '../../states/modules/files/content.ts';
import { unifiedDiff } from '../../states/system/diff.ts';

const numbered = (count: number, prefix = '') => Array.from({ length: count }, (_, n) => `${prefix}${n}\n`).join('');

test('a diff turns the old text into the new', async () => {
  const text = fc
    .array(fc.constantFrom('a\n', 'b\n', 'c\n', 'a\n', '\n'), { size: 'medium' })
    .map((lines) => lines.join(''));
  const property = fc.property(text, text, (before, after) => applyPatch(before, unifiedDiff(before, after)) === after);
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test('hunks have three lines of context, and ranges as Python prints them', () => {
  const before = numbered(12);
  expect(unifiedDiff(before, before.replace('0\n', '').replace('11\n', 'x\n'))).toBe(
    '--- \n+++ \n@@ -1,4 +1,3 @@\n-0\n 1\n 2\n 3\n@@ -9,4 +8,4 @@\n 8\n 9\n 10\n-11\n+x\n',
  );
  expect(unifiedDiff('', 'a\n')).toBe('--- \n+++ \n@@ -0,0 +1 @@\n+a\n');
});

test('wholly different files give a diff that is cut short', () => {
  const diff = describeChange(Buffer.from(numbered(100_000, 'a')), Buffer.from(numbered(100_000, 'b')));
  expect(diff).toMatch(/^--- \n\+\+\+ \n@@ -1,100000 \+1,100000 @@\n-a0\n.*left out\]\n$/s);
  expect(diff.length).toBeLessThan(300_000);
});

test('text is found as whole lines, however it is spaced', async () => {
  const text = fc.string({ unit: fc.constantFrom('a', 'b', ' ', '\n'), maxLength: 8 });
  const property = fc.property(text, text, (content, piece) => {
    const words = piece.match(/\S+/g) ?? [];
    return holdsWords(content, piece) === new RegExp(`^\\s*${words.join('\\s*')}\\s*$`, 'm').test(content);
  });
  await fc.assert(property, { seed: 1, numRuns: 3000 });
});

import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { compileTarget } from '../../states/match/target.ts';
import { unpackDict } from '../../states/values/pack.ts';
import { endsCleanly, SEEDED } from '../support/values.ts';

const nodegroups = unpackDict({ either: 'gate or pi-1', loop: 'N@loop', ids: ['pi-1', 7] });
const device = {
  id: 'pi-1',
  grains: unpackDict({ site: 'Barn', mac: 'b8:27:eb', ipv4: ['192.0.2.7'] }),
  pillar: unpackDict({ wifi: { ssid: 'farm*' } }),
};
const matches = (target, type = 'compound', subject = device) => compileTarget(target, type, { nodegroups })(subject);

test.each([
  ['G@mac:b8:27:*', 'compound', true],
  ['G;@site;barn and J@wifi:ssid:f.r', 'compound', true],
  ['site:\\D+$', 'grain_pcre', true],
  ['wifi:ssid:farm*', 'pillar_exact', true],
  ['wifi:ssid:f*', 'pillar_exact', false],
  ['192.0.2.0/29', 'ipcidr', true],
  ['ids', 'nodegroup', true],
  ['not N@either', 'compound', false],
  [['gate', 'pi-1'], 'list', true],
])('%s as %s', (target, type, expected) => {
  expect(matches(target, type)).toBe(expected);
});

test.each([
  ['pi-1 gate', 'compound', /'gate' is out of place/],
  ['( pi-1', 'compound', /ends too early/],
  ['pi-1 or G@site', 'compound', /key:value/],
  ['R@%cluster', 'compound', /'range' is not supported/],
  ['loop', 'nodegroup', /contains itself/],
  ['eihter', 'nodegroup', /did you mean 'either'/],
  ['site:(', 'grain_pcre', /never closed/],
  ['192.0.2.7/24', 'ipcidr', /host bits/],
  ['( '.repeat(5000), 'compound', /nests more than/],
])('refuses a malformed target (%#)', (target, type, message) => {
  expect(() => compileTarget(target, type, { nodegroups })).toThrow(message);
});

test('reads no data that cannot change the answer', () => {
  expect(matches('pi-* or G@site:barn or I@wifi:*', 'compound', { id: 'pi-1' })).toBe(true);
});

test('a target with many splits ends against deep grains', () => {
  let grains = new Map([['a', 'x']]);
  for (let depth = 0; depth < 35; depth += 1) grains = new Map([['a', grains]]);
  expect(matches(`${'a:'.repeat(30)}nothing`, 'grain', { ...device, grains })).toBe(false);
  expect(matches(`${'*:'.repeat(30)}nothing`, 'grain', { ...device, grains })).toBe(false);
});

test('and binds tighter than or, and not tighter than both', async () => {
  const term = fc.record({ negated: fc.boolean(), truth: fc.boolean() });
  const clauses = fc.array(fc.array(term, { minLength: 1, maxLength: 3 }), { minLength: 1, maxLength: 3 });
  const spell = ({ negated, truth }) => `${negated ? 'not ' : ''}${truth ? 'pi-*' : 'G@site:shed'}`;
  await fc.assert(
    fc.property(
      clauses,
      (any) =>
        matches(any.map((all) => all.map(spell).join(' and ')).join(' or ')) ===
        any.some((all) => all.every(({ negated, truth }) => negated !== truth)),
    ),
    SEEDED,
  );
});

test('no target crashes', async () => {
  const word = fc.oneof(
    fc.constantFrom('and', 'or', 'not', '(', ')'),
    fc
      .tuple(fc.constantFrom('', ...[...'GPIJLNSE'].map((letter) => `${letter}@`)), fc.string({ maxLength: 5 }))
      .map((parts) => parts.join('')),
  );
  await fc.assert(
    fc.property(fc.array(word, { maxLength: 4 }), (words) => endsCleanly(() => matches(words.join(' ')))),
    { ...SEEDED, numRuns: 2000 },
  );
});

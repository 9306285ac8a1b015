import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  firstAddress,
  formatAddress,
  formatNetwork,
  inScope,
  lastAddress,
  parseAddress,
  parseNetwork,
} from '../../states/text/ip.ts';
import { SEEDED } from '../support/values.ts';

test('works out the ends of a network', () => {
  const network = parseNetwork('192.0.2.77/255.255.255.192');
  expect([formatNetwork(firstAddress(network)), formatAddress(lastAddress(network))]).toEqual([
    '192.0.2.64/26',
    '192.0.2.127',
  ]);
});

test('shortens the first longest run of zeros', () => {
  expect(formatAddress(parseAddress('10:0:0:1:0:0:1:0'))).toBe('10::1:0:0:1:0');
  expect(formatAddress(parseAddress('::FFFF:192.0.2.1'))).toBe('::ffff:c000:201');
});

test.each(['1.2.3', '01.2.3.4', '1.2.3.256', '1::2::3', '1:2:3:4:5:6:7::8', '::/129', '1.2.3.4/255.0.255.0', ''])(
  'refuses %j',
  (text) => {
    expect(parseNetwork(text)).toBeUndefined();
  },
);

test('knows private addresses', () => {
  expect(['172.31.0.1', '172.32.0.1', 'fd00::1'].map((text) => inScope(parseAddress(text), 'private'))).toEqual([
    true,
    false,
    true,
  ]);
});

test('reads back what it wrote', async () => {
  await fc.assert(
    fc.property(fc.oneof(fc.ipV4(), fc.ipV6()), (text) => {
      const address = parseAddress(text);
      expect(parseAddress(formatAddress(address)).value).toBe(address.value);
    }),
    SEEDED,
  );
});

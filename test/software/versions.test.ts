import { spawnSync } from 'node:child_process';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { PackageDatabase } from '../../states/modules/software/pkg/database.ts';
import { formatEntry, parseEntry } from '../../states/modules/software/pkg/sources-list.ts';
import { compareVersions, satisfies } from '../../states/modules/software/pkg/version.ts';
import { which } from '../../states/system/command.ts';

const version = fc.stringMatching(/^([01]:)?[01][019a.+~]{0,3}(-[01a~+]{1,2})?$/);

test.skipIf(!which('dpkg'))('versions are ordered as dpkg orders them', async () => {
  const pairs = await fc.sample(fc.tuple(version, version), { seed: 1, numRuns: 300 });
  const script = 'while read a relation b; do dpkg --compare-versions $a $relation $b || echo $a $relation $b; done';
  const input = pairs.map(([a, b]) => `${a} ${['lt', 'eq', 'gt'][compareVersions(a, b) + 1]} ${b}\n`).join('');
  expect(spawnSync('sh', ['-c', script], { input, encoding: 'utf8' })).toMatchObject({ stdout: '', stderr: '' });
});

test.each([
  ['1.2-3', '1.2-3', true],
  ['1.2-3', '1.2', false],
  ['1:1.2-3', '1.2-3', true],
  ['1:1.2-3', '2:1.2-3', false],
  ['1:1.2-3', '1.2*', true],
  ['1:1.2-3', '<2', false],
  ['1.10', '>=1.9, <2', true],
  ['2.0~rc1', '>= 2.0', false],
  ['1.5', '>1, !=1.5', false],
])('%s against %s is %s', (installed, conditions, expected) => {
  expect(satisfies(installed, conditions)).toBe(expected);
});

test("dpkg's status tells architectures and half-done packages apart", () => {
  const stanza = (name: string, architecture: string, status = 'install ok installed') =>
    `Package: ${name}\nStatus: ${status}\nArchitecture: ${architecture}\nVersion: 1\nDescription: x\n Version: 2\n`;
  const status = [
    stanza('libc6', 'armhf'),
    stanza('dpkg', 'arm64'),
    stanza('libc6', 'arm64', 'hold ok installed'),
    stanza('gone', 'all', 'deinstall ok config-files'),
    stanza('cut', 'all', 'install ok half-configured'),
  ];
  const database = new PackageDatabase(status.join('\n'));
  expect(Object.fromEntries(database.versions())).toEqual({ 'libc6:armhf': '1', dpkg: '1', libc6: '1' });
  expect(database.find('libc6:arm64')?.held).toBe(true);
  expect(database.isUnfinished()).toBe(true);
});

test('a source line reads back as it was written', async () => {
  const word = fc.stringMatching(/^[a-z][a-z/.-]{0,6}$/);
  const entry = fc.record({
    disabled: fc.boolean(),
    type: fc.constantFrom('deb', 'deb-src'),
    options: fc.array(fc.tuple(word, word)).map((options) => new Map(options)),
    uri: word.map((host) => `http://${host}`),
    dist: word,
    comps: fc.array(word),
  });
  const roundTrip = (each) => {
    expect(parseEntry(`${formatEntry(each)}\r\n`)).toEqual(each);
  };
  await fc.assert(fc.property(entry, roundTrip), { seed: 1 });
});

// Grains, pillar, arguments and results that are past a limit fail alone, and leave the device within reach.

import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { capHeap } from '../support/capped.ts';
import { startFleet } from '../support/fleet.ts';

const BOTH = { 'pi-1': true, 'pi-2': true };
const ALIAS_BOMB = Array.from({ length: 30 }, (_, n) => `k${n + 1}: &k${n + 1} [*k${n}, *k${n}]`).join('\n');
const MODULE = `module.exports = { functions: [
  { name: 'own.wide', doc: '', params: {}, run: () => '€'.repeat(25 * 2 ** 20) },
  { name: 'own.deep', doc: '', params: {}, run: () => Array.from({ length: 150 }).reduce((inner) => ({ 1: inner }), 0) },
] };`;

async function refusal(call: Promise<{ status: number; stdout: string; stderr: string }>) {
  const { status, stdout, stderr } = await call;
  expect(status).toBe(1);
  return stdout + stderr;
}

test('results, templates, archives, arguments and targets', async () => {
  capHeap(384);
  const fleet = await startFleet({
    files: {
      'states/_modules/own.js': MODULE,
      'states/aliases.sls': `k0: &k0 [a]\n${ALIAS_BOMB}`,
      'states/archive.sls': '@ROOT@/out: {archive.extracted: [source: salt://a.tar, enforce_toplevel: false]}',
      'states/nested.sls': '['.repeat(100_000),
      'states/loops.sls': '{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}',
      'states/recursion.sls': '{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}',
    },
  });
  execFileSync('sh', ['-c', 'truncate -s 2G hollow && tar cSf states/a.tar hollow'], { cwd: fleet.root });
  fleet.write('pi-1/grains', `word: ${'a'.repeat(60)}b`);
  await fleet.enrol('pi-1', 'pi-2');
  const pillar = JSON.stringify({ noise: randomBytes(60_000).toString('base64') });
  for (const [call, message] of [
    [['own.wide'], 'its result is larger than 32 MiB'],
    [['own.deep'], 'its result is nested deeper than 290 levels'],
    [['cmd.run', 'yes more'], '32 MiB'],
    [['state.apply', 'aliases'], 'aliases expand to more than 1000000 values'],
    [['state.apply', 'nested'], 'nested.sls:1: invalid YAML: nesting'],
    [['state.apply', 'archive'], 'expands to more than 1024 MiB'],
    [['state.apply', 'loops'], 'more than 5000000 times'],
    [['state.apply', 'recursion'], 'more than 200 deep'],
    [['state.apply', `pillar=${pillar}`, `exclude=${pillar}`], "the job's arguments are larger than 128 KiB"],
  ] as const) {
    expect(await refusal(fleet.pinch('pi-1', ...call))).toContain(message);
  }
  expect(await refusal(fleet.pinch('-P', 'word:(a+)+$', 'test.ping'))).toContain('it takes too long');
  expect(await fleet.pinchJson('*', 'test.ping')).toEqual(BOTH);
}, 120_000);

test('pillar and grains', async () => {
  capHeap(384);
  const fleet = await startFleet({
    files: {
      'states/top.sls': "base: {'*': [rest]}",
      'states/rest.sls': 'rest: test.nop',
      'pillar/top.sls': 'base: {pi-1: [large]}',
      'pillar/large.sls': `text: &text {{ 'a' * 2 ** 20 }}\ncopies: [{{ '*text, ' * 20 }}]\nmore: {{ 'a' * 12 * 2 ** 20 }}`,
    },
  });
  fleet.write('pi-1/grains', `small: kept\nhuge: ${'a'.repeat(2 ** 20)}`);
  await fleet.enrol('pi-1', 'pi-2');
  expect(await fleet.pinchJson('-C', 'G@omitted_grains:huge and G@small:kept', 'test.ping')).toEqual({ 'pi-1': true });
  expect(await refusal(fleet.pinch('pi-1', 'state.apply', 'rest'))).toContain('pillar: it is larger than 32 MiB');
  expect((await fleet.pinch('pi-2', 'state.apply')).status).toBe(0);

  fleet.write('pillar/large.sls', 'small: now');
  expect(await refusal(fleet.pinch('pi-1', 'state.apply'))).toContain('the grains are larger than 512 KiB');
  expect((await fleet.pinch('pi-1', 'grains.delkey', 'huge')).status).toBe(0);
  expect((await fleet.pinch('pi-1', 'state.apply')).status).toBe(0);
}, 120_000);

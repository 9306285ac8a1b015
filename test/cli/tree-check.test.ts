import { expect, test } from 'vitest';
import { command, scratchFolder } from '../support/scratch-device.ts';

const TREE = {
  'etc/master': 'file_roots: {base: [@ROOT@/states]}\npillar_roots: {base: [@ROOT@/pillar]}',
  'states/top.sls': "base:\n  '*': [a]",
  'states/a.sls': 'a: test.nop',
};

function check(files: Record<string, string>, ...args: string[]) {
  const { root } = scratchFolder({ ...TREE, ...files });
  return command('pinch-run', ['-c', `${root}/etc`, 'tree.check', ...args.map((arg) => arg.replace('@ROOT@', root))]);
}

test('a sound tree passes with no master running', async () => {
  expect(await check({})).toMatchObject({ status: 0, stdout: 'SLS files checked: 2. Problems: none.\n' });
});

test("problems in the config's states and pillar are listed by file and line", async () => {
  const { status, stdout } = await check({ 'states/a.sls': 'a:\n  file.manged: []', 'pillar/p.sls': 'a: 1\n{% if %}' });
  expect(status).toBe(1);
  expect(stdout).toMatch(/^a\.sls:2: .*file\.manged.*\npillar:p\.sls:2: /);
});

test('a folder stands in for the config, and an empty one does not pass', async () => {
  const { stdout } = await check({ 'other/b.sls': 'include: [nope]' }, '@ROOT@/other', '--out=json');
  expect(JSON.parse(stdout)).toEqual([{ file: 'b.sls', line: 1, problem: expect.stringContaining('nope') }]);
  expect(await check({}, '@ROOT@/typo')).toMatchObject({ status: 1, stderr: expect.stringContaining('no SLS files') });
});

import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { run, runOrFail } from '../../states/system/command.ts';
import { quoteWord, splitWords } from '../../states/text/shell.ts';
import { stateTree } from '../support/state-tree.ts';

const isAlive = (pid: number) =>
  existsSync(`/proc/${pid}`) && /^State:\s+[^Z\s]/m.test(readFileSync(`/proc/${pid}/status`, 'utf8'));
const groupIn = (stat: string) => stat.slice(stat.lastIndexOf(')')).split(' ')[3];

describe('running a program', () => {
  test('its streams can be opened by name', () => {
    const result = run(['sh', '-c', 'cat /dev/stdin > /dev/stdout; echo b > /dev/stderr; exit 3'], { input: 'a' });
    expect(result).toMatchObject({ status: 3, stdout: 'a', stderr: 'b\n' });
  });

  test('it stays in our process group', () => {
    const stat = runOrFail(['cat', '/proc/self/stat'], { timeout: 30 });
    expect(groupIn(stat)).toBe(groupIn(readFileSync('/proc/self/stat', 'utf8')));
  });

  test('a timeout ends orphans, new sessions and children without an environment', async () => {
    const script = '(sleep 300 & echo $!); setsid sleep 300 & echo $!; trap "" TERM; echo $$; exec env -i sleep 300';
    const { stdout, timedOut } = run(['sh', '-c', script], { timeout: 2 });
    const pids = stdout.trim().split('\n').map(Number);
    expect([timedOut, pids.length]).toEqual([true, 3]);
    await expect.poll(() => pids.filter(isAlive), { timeout: 10_000 }).toEqual([]);
  });

  test('endless output is cut off', () => {
    expect(() => run(['yes'])).toThrow('yes printed more than 32 MiB');
  });

  test('a failure names the program and its complaint, but no argument', () => {
    expect(() => runOrFail(['sh', '-c', 'echo jammed >&2; exit 2', 'hunter2'])).toThrow(
      /^sh failed with status 2: jammed$/,
    );
    expect(() => run(['no-such-tool'])).toThrow("the program 'no-such-tool' is not installed");
  });
});

describe('words', () => {
  test('quoted words split back into themselves', async () => {
    const word = fc.string({ unit: fc.constantFrom(...'a \'"\\$\n#é') });
    const roundTrip = (words: string[]) => {
      expect(splitWords(words.map(quoteWord).join(' '))).toEqual(words);
    };
    await fc.assert(fc.property(fc.array(word), roundTrip), { seed: 1 });
  });

  test('an open quote is an error', () => {
    expect(() => splitWords('echo "a')).toThrow('never closed');
  });
});

describe('cmd states', () => {
  const applyOne = (state: string, files = {}, ...words: string[]) => {
    const tree = stateTree({ 'a.sls': `x: ${state}`, ...files });
    return { ...tree.call('state.apply', 'a', ...words).byId.x, root: tree.root };
  };

  test('a timeout keeps what was printed, and may be forgiven', () => {
    const state = applyOne('{cmd.run: [name: echo half; sleep 300, timeout: 2, ignore_timeout: true]}');
    expect(state).toMatchObject({ result: true, changes: { retcode: 0, stdout: 'half\nTimed out after 2 seconds' } });
  });

  test('hidden output is in no result, even when a stateful command misbehaves', () => {
    const state = applyOne(
      '{cmd.run: [name: echo $S; echo $S >&2, env: {S: hunter2}, hide_output: true, stateful: true]}',
    );
    expect(state.result).toBe(false);
    expect(JSON.stringify(state)).not.toContain('hunter2');
  });

  test('long output keeps its start and its end', () => {
    const { stdout } = applyOne('{cmd.run: [name: seq 200000]}').changes;
    expect(stdout.length).toBeLessThan(300_000);
    expect([stdout.slice(0, 4), stdout.slice(-6)]).toEqual(['1\n2\n', '200000']);
    expect(stdout).toContain('characters left out');
  });

  test('a script in the background leaves our process group, and is removed when it ends', async () => {
    const script =
      '#!/bin/sh\nsleep 0.2; echo "$0 $(cut -d" " -f5 /proc/$$/stat)" > @ROOT@/tmp; mv @ROOT@/tmp @ROOT@/out\n';
    const { result, root } = applyOne('{cmd.script: [source: salt://s.sh, bg: true]}', { 's.sh': script });
    expect(result).toBe(true);
    await expect.poll(() => existsSync(join(root, 'out')), { timeout: 10_000 }).toBe(true);
    const [path, group] = readFileSync(join(root, 'out'), 'utf8').trim().split(' ');
    expect(group).not.toBe(groupIn(readFileSync('/proc/self/stat', 'utf8')));
    await expect.poll(() => existsSync(path), { timeout: 10_000 }).toBe(false);
  });

  test('a script saved on Windows fails with the cause', () => {
    const { comment } = applyOne('{cmd.script: [source: salt://s.sh]}', { 's.sh': '#!/bin/sh\r\ntrue\r\n' });
    expect(comment).toContain('Windows line endings');
  });

  test('an argument that is not supported fails the state', () => {
    const state = applyOne('{cmd.run: [name: "true", root: /mnt]}');
    expect(state).toMatchObject({ result: false, comment: expect.stringContaining("'root' is not supported") });
  });
});

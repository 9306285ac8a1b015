import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';

function installed() {
  const folder = mkdtempSync(join(tmpdir(), 'pinch-precompiled-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const script = join(folder, 'pinch-call.js');
  copyFileSync('dist/pinch-call.js', script);
  const help = () => execFileSync(process.execPath, [script, '--help'], { encoding: 'utf8' });
  return { script, compiled: `${script}.compiled`, help };
}

test('compiled code is kept, and made again if it is damaged or the script has changed', () => {
  const { script, compiled, help } = installed();
  const first = help();
  const { ino } = statSync(compiled);
  expect(help()).toBe(first);
  expect(statSync(compiled).ino).toBe(ino);

  const damaged = readFileSync(compiled).fill(0xff, 1000);
  writeFileSync(compiled, damaged);
  expect(help()).toBe(first);
  expect(readFileSync(compiled).equals(damaged)).toBe(false);

  writeFileSync(script, readFileSync(script, 'utf8').replace('Print this help', 'Print THIS help'));
  expect(help()).toContain('Print THIS help');
});

test('a command runs where its compiled code cannot be kept', () => {
  const { compiled, help } = installed();
  mkdirSync(compiled);
  expect(help()).toContain('Usage: pinch-call');
});

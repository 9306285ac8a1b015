import { spawn } from 'node:child_process';
import { chmodSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { PATIENTLY, startFleet } from '../support/fleet.ts';

test('Tab completes flags, functions and device IDs in an interactive bash', async () => {
  const fleet = await startFleet();
  await fleet.enrol('kiosk-1');
  for (const name of ['pinch', 'pinch-call', 'pinch-key', 'pinch-run']) {
    fleet.write(`bin/${name}`, `#!/bin/sh\nexec '${process.execPath}' '${resolve(`dist/${name}.js`)}' "$@"`);
    chmodSync(join(fleet.root, 'bin', name), 0o755);
  }
  const env = { PATH: `${fleet.root}/bin:${process.env.PATH}`, HOME: fleet.root, TERM: 'dumb' };
  // `script` gives it a terminal.
  const shell = spawn('script', ['--quiet', '--command', 'bash --norc', '/dev/null'], { cwd: fleet.root, env });
  onTestFinished(() => void shell.kill('SIGKILL'));
  let screen = '';
  shell.stdout.setEncoding('utf8').on('data', (text) => {
    screen += text;
  });
  const [setUp] = /^.*--completion bash.*$/m.exec(readFileSync('docs/commands.md', 'utf8'));
  shell.stdin.write(`${setUp}\n`);

  for (const [index, line] of [
    'pinch --asy|nc',
    'pinch -c master kio|sk-1',
    'pinch -c ~/master kio|sk-1',
    'pinch --config-dir=master -t 5 kio|sk-1',
    "pinch -c master '*' state.high|state",
    'pinch -c master -G os:Debian test.pi|ng',
    'pinch -c master -C G@os:Debian test.pi|ng',
    "pinch -c master '*' minion.upg|rade",
    'pinch-call --out=ya|ml',
    'pinch-call -c kiosk-1 --local grains.ap|pend',
    'pinch-key -c master -d kio|sk-1',
    'pinch-key -c master --rename kio|sk-1',
    'pinch-run -c master state.ev|ent',
    'pinch-run -c master top.explain kio|sk-1',
  ].entries()) {
    const [typed, rest] = line.split('|');
    // Ctrl-A goes to the start of the line, to print its last word instead of running it.
    shell.stdin.write(`${typed}\t\x01: \x05; echo "${index}=<$_>"\n`);
    const printed = () => new RegExp(`^${index}=<(.*)>`, 'm').exec(screen)?.[1];
    await expect.poll(printed, PATIENTLY).toBeDefined();
    expect.soft(printed(), line).toBe(typed.split(' ').at(-1) + rest);
  }
});

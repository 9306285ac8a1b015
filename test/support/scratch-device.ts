// A config folder with its own root_dir and state tree, and the built commands to run on it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { onTestFinished } from 'vitest';

/** `@ROOT@` in a file stands for the scratch folder. */
export function scratchFolder(files: Record<string, string> = {}) {
  const root = mkdtempSync(join(tmpdir(), 'pinch-'));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  const write = (path: string, text: string) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text.replaceAll('@ROOT@', root));
  };
  for (const [path, text] of Object.entries(files)) write(path, text);
  return { root, write };
}

export function startCommand(name: string, args: string[], input = '', build = 'dist') {
  const child = spawn(process.execPath, [resolve(build, `${name}.js`), ...args]);
  child.stdin.end(input);
  const seen = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr']) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      seen[stream] += text;
    });
  }
  return { child, seen, ended: once(child, 'close').then(([status]) => ({ status, ...seen })) };
}

export function command(name: string, args: string[], input = '') {
  return startCommand(name, args, input).ended;
}

const MINION = `id: pi-1
root_dir: @ROOT@/run
file_roots: {base: [@ROOT@/states]}
pillar_roots: {base: [@ROOT@/pillar]}
`;

export function scratchDevice(files: Record<string, string> = {}) {
  const folder = scratchFolder({ 'etc/minion': MINION, ...files });
  const start = (...args: string[]) => startCommand('pinch-call', ['-c', `${folder.root}/etc`, '--local', ...args]);
  const call = (...args: string[]) => start(...args).ended;
  const value = async (...args: string[]) => JSON.parse((await call('--out=json', ...args)).stdout).local;
  return { ...folder, start, call, value };
}

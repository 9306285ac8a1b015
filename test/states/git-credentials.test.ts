import { execSync } from 'node:child_process';
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { scratchDevice } from '../support/scratch-device.ts';

/** A device whose states find `program` in bin/ first, with a repository of one commit in origin/. */
function deviceWith(program: string, script: string, args: string) {
  const device = scratchDevice({
    [`bin/${program}`]: `#!/bin/sh\n${script}\n`,
    'states/deploy.key': 'the private key\n',
    'states/app.sls': `
PATH: {environ.setenv: [value: '@ROOT@/bin:${process.env.PATH}']}
app: {git.latest: [target: '@ROOT@/app', ${args}]}`,
  });
  chmodSync(`${device.root}/bin/${program}`, 0o755);
  execSync(
    'git init -q origin; git -C origin -c user.name=A -c user.email=a@example.org commit -qm one --allow-empty',
    { cwd: device.root },
  );
  const apply = async () =>
    Object.values(await device.value('state.apply', 'app')).find((state) => state.__id__ === 'app');
  return { apply, read: (name: string) => readFileSync(`${device.root}/${name}`, 'utf8') };
}

test('a key from the state tree is private, and is gone once git has run', async () => {
  const ssh =
    'echo "$6" > @ROOT@/path; { stat -c %a "$6"; cat "$6"; } > @ROOT@/key; for last; do :; done; exec sh -c "$last"';
  const { apply, read } = deviceWith('ssh', ssh, "name: 'ssh://localhost@ROOT@/origin', identity: 'salt://deploy.key'");
  expect(await apply()).toMatchObject({ result: true, changes: { revision: { old: null } } });
  expect(read('key')).toBe('600\nthe private key\n');
  expect(existsSync(read('path').trim())).toBe(false);
});

test('an HTTPS password is for its own URL only, and is in no command line or message', async () => {
  const git = `echo "$@" > @ROOT@/argv
    for url in https://localhost/app.git https://localhost/other.git; do
      PATH='${process.env.PATH}' git config --get-urlmatch http.extraHeader $url
    done > @ROOT@/headers
    echo 'fatal: https://ana:sesame@localhost/ refused' >&2; exit 128`;
  const { apply, read } = deviceWith(
    'git',
    git,
    "name: 'https://localhost/app.git', https_user: ana, https_pass: sesame",
  );
  const state = await apply();
  expect(state.comment).toContain('https://<redacted>@localhost/ refused');
  expect(JSON.stringify(state) + read('argv')).not.toContain('sesame');
  expect(read('headers')).toBe(`Authorization: Basic ${btoa('ana:sesame')}\n`);
});

import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { readTemplate, renderSls } from '../../states/render/sls.ts';
import { which } from '../../states/system/command.ts';
import { toPlain } from '../../states/values/pack.ts';
import { stateTree } from '../support/state-tree.ts';

const BROKEN = '{% for n in [1, 2] %}\nk{{ n }}: 1\n{% endfor %}\nlogin: {{ pillar.password }}\n';

function render(context, text, secret = false) {
  return toPlain(renderSls(context, { text, file: 'a.sls', secret }, new Map()));
}

test("a YAML error names the template's line and shows the rendered ones", () => {
  const { context } = stateTree({}, { pillar: { password: 'hunter: 2' } });
  expect(() => render(context, BROKEN)).toThrow(/^a.sls:4: .*> +6 \| login: hunter: 2/s);
  expect(() => render(context, BROKEN, true)).toThrow(/^(?!.*hunter)a.sls:4: /s);
});

test('a shebang counts after a byte-order mark and before CRLF', () => {
  const { context } = stateTree({ 'a.sls': "\uFEFF#!yaml\r\na: '{{ b }}'\r\n" });
  expect(render(context, readTemplate(context, 'a.sls').text)).toEqual({ a: '{{ b }}' });
});

test.each([
  ['#!py\n', /a.sls:1: the renderer 'py' is not supported/],
  ['#!mako|yaml\n', /'mako'/],
  ['#!yaml|jinja\na: 1', /needs text/],
])('refuses %j', (text, message) => {
  expect(() => render(stateTree({}).context, text)).toThrow(message);
});

test.skipIf(!which('gpg'))('gpg decrypts each message once, and a message that it cannot read is an error', () => {
  const { context, root } = stateTree({});
  const home = join(root, 'keys');
  mkdirSync(home, { mode: 0o700 });
  context.opts.set('config_dir', root).set('gpg_keydir', home);
  const stopAgent = () => execFileSync('gpgconf', ['--homedir', home, '--kill', 'all']);
  onTestFinished(stopAgent);
  const gpg = (args, input = '') =>
    execFileSync('gpg', ['--homedir', home, '--batch', ...args], { input, stdio: 'pipe' }).toString();
  gpg(['--passphrase', '', '--quick-generate-key', 'pinch', 'future-default']);
  const encrypt = (text) => gpg(['--armor', '--encrypt', '--recipient', 'pinch'], text);
  const sls = (message) => `#!yaml|gpg\nwifi:\n  keys: [${JSON.stringify(`psk=${message}`)}, 17]\n`;
  const [known, unseen] = [sls(encrypt('sécret\n')), sls(encrypt('other'))];

  expect(render(context, known)).toEqual({ wifi: { keys: ['psk=sécret', 17] } });
  stopAgent();
  rmSync(join(home, 'private-keys-v1.d'), { recursive: true });
  expect(render(context, known)).toEqual({ wifi: { keys: ['psk=sécret', 17] } });
  expect(() => render(context, unseen)).toThrow(/^a.sls: cannot decrypt 'wifi:keys:0'/);
});

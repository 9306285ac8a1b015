// Each kind of file that people write, as their editors save it.
import { writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { describe, expect, test } from 'vitest';
import { loadMinionConfig } from '../../minion/config.ts';
import { takeBootFile } from '../../minion/enrol/boot-file.ts';
import { collectGrains } from '../../minion/grains/collect.ts';
import { masterSources } from '../support/master-sources.ts';
import { scratchFolder } from '../support/scratch-device.ts';
import { stateTree } from '../support/state-tree.ts';

const SITE = 'grains:\n  count: 2\n  site: Café\n';

function throughConfig(name: string, bytes: Buffer, beforeLoading = (_root: string) => {}) {
  const { root } = scratchFolder({ minion: 'root_dir: @ROOT@' });
  writeFileSync(`${root}/${name}`, bytes);
  beforeLoading(root);
  return collectGrains(
    loadMinionConfig(root, () => {}),
    'pi-1',
  ).get('site');
}

function throughTree(name: string, bytes: Buffer, ...call: [string, ...string[]]) {
  const tree = stateTree({ [name]: '' });
  writeFileSync(`${tree.root}/base/${name}`, bytes);
  return JSON.stringify(tree.call(...call).value);
}

function throughSources(name: string, bytes: Buffer, files = {}, config = {}) {
  const sources = masterSources({ 'states/.keep': '', 'pillar/.keep': '', [name]: '', ...files }, config);
  writeFileSync(`${sources.root}/${name}`, bytes);
  const { pillar, reason } = sources.publish().compile();
  return reason ?? pillar.site;
}

/** Line 3 of each text holds the word that must come through. */
const KINDS = [
  {
    name: 'app.sls',
    text: '{% set n = 1 %}\nstate-{{ n }}:\n  test.nop: [name: Café]\n',
    read: (name, bytes) => throughTree(name, bytes, 'state.show_sls', 'app'),
  },
  {
    name: 'top.sls',
    text: '# All\nbase:\n  pi-1: [Café]\n',
    read: (name, bytes) => throughTree(name, bytes, 'state.show_top'),
  },
  {
    name: 'pillar/site.sls',
    text: 'a:\n  b: 1\nsite: Café\n',
    read: (name, bytes) => throughSources(name, bytes, { 'pillar/top.sls': "base: {'*': [site]}" }),
  },
  {
    name: 'inv/nodes/pi-1.yml',
    text: SITE.replace('grains', 'parameters'),
    read: (name, bytes) =>
      throughSources(name, bytes, { 'inv/classes/.keep': '' }, { inventory: { inventory_base_uri: '@ROOT@/inv' } }),
  },
  { name: 'minion', text: SITE, read: throughConfig },
  { name: 'grains', text: 'a:\n  b: 1\nsite: Café\n', read: throughConfig },
  {
    name: 'pinch.conf',
    text: `${SITE}master: 127.0.0.1\nmaster_finger: ${'ab'.repeat(32)}\n`,
    read: (name, bytes) => throughConfig(name, bytes, (root) => takeBootFile(`${root}/${name}`, root)),
  },
];

describe.each(KINDS)('$name', ({ name, text, read }) => {
  function outcome(saved: string, encoding: BufferEncoding = 'utf8') {
    try {
      return read(name, Buffer.from(saved, encoding));
    } catch (error) {
      return error.message;
    }
  }

  test.each([
    ['CRLF', text.replaceAll('\n', '\r\n')],
    ['a byte-order mark and CRLF', `\ufeff${text.replaceAll('\n', '\r\n')}`],
    ['trailing blanks', text.replaceAll('\n', ' \t\n')],
    ['empty lines', `\n${text.replaceAll('\n', '\n  \n')}`],
    ['no last newline', text.trimEnd()],
  ])('reads the same with %s', (_, saved) => {
    expect(outcome(saved)).toMatch(/^(?:Café|\{.*"Café".*\})$/);
  });

  test.each([
    ['UTF-16', `\ufeff${text}`, 'utf16le', /:1: the file is not saved as UTF-8/],
    ['UTF-16 with no mark', text.replace('é', 'e'), 'utf16le', /:1: .*as UTF-16 does/],
    ['a Windows code page', text, 'latin1', /:3: the file is not saved as UTF-8/],
    ['tabs', text.replaceAll('  ', '\t'), 'utf8', /:[23]: .*tab characters/],
    ['no-break spaces as indentation', text.replaceAll('  ', '\u00a0\u00a0'), 'utf8', /:[23]: .*no-break space/],
    ['a no-break space after a key', text.replace(': ', ':\u00a0'), 'utf8', /:[23]: .*no-break space/],
    ['a Markdown fence', `\`\`\`yaml\n${text}\`\`\`\n`, 'utf8', /:1: .*Markdown fence/],
  ])('names %s as the cause', (_, saved, encoding, cause) => {
    expect(outcome(saved, encoding as BufferEncoding)).toMatch(new RegExp(basename(name) + cause.source));
  });
});

test('a no-break space inside a value is part of it', () => {
  const saved = Buffer.from('site: Note:\u00a0hot\nlist:\n  - 5\u00a0kg\n  - "a:\u00a0b"\ntext: |\n  \u00a0a\n');
  expect(throughConfig('grains', saved)).toBe('Note:\u00a0hot');
});

import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { formatCrontab, parseCrontab } from '../../states/modules/system/cron/table.ts';
import { IniDocument } from '../../states/modules/system/ini/document.ts';
import { ruleWords } from '../../states/modules/system/iptables/rule.ts';
import { formatFstabLine, parseFstabLine } from '../../states/modules/system/mount/fstab.ts';
import { parseKey } from '../../states/modules/system/ssh/authorized-keys.ts';
import { dict } from '../../states/values/value.ts';

const seeded = { seed: 3, numRuns: 500 };

describe('INI', () => {
  test('repeated and indented options, which Salt drops, are kept', () => {
    const document = new IniDocument(['[a]', '\tx=1', '\tx=2', '\ty=3', 'bare'], '=');
    document.set('a', 'z', '4');
    expect(document.lines()).toEqual(['[a]', '\tx = 1', '\tx = 2', '\ty = 3', 'bare', '\tz = 4']);
  });

  test('a value cannot start another option', () => {
    expect(() => new IniDocument([], '=').set('a', 'x', '1\nadmin = yes')).toThrow('line break');
  });

  test('setting an option changes that option only', async () => {
    const pieces = fc.constantFrom('[a]', '[b]', 'x=1', 'y = 2', '  y=3', '  more', '#x=0', '; note', '', 'bare');
    const read = (lines: string[]) => ['', 'a', 'b'].map((name) => new IniDocument(lines, '=').options(name));
    await fc.assert(
      fc.property(fc.array(pieces, { maxLength: 12, size: 'max' }), (lines) => {
        const document = new IniDocument(lines, '=');
        document.set('a', 'x', '9');
        const expected = read(lines);
        expected[1].set('x', '9');
        expect(read(document.lines())).toEqual(expected);
      }),
      seeded,
    );
  });
});

test('a crontab reads back as it was written', async () => {
  const phrase = fc.stringMatching(/^[a-z][a-z =#@*]{0,12}[a-z]$/);
  const job = fc.record({
    schedule: fc.constantFrom(['*/5', '1-3', '*', 'jan', '0']),
    command: phrase,
    identifier: fc.option(phrase, { nil: undefined }),
    comment: fc.option(
      fc.array(phrase, { minLength: 1 }).map((each) => each.join('\n')),
      { nil: undefined },
    ),
    disabled: fc.boolean(),
  });
  await fc.assert(
    fc.property(fc.array(job), fc.array(phrase), phrase, (jobs, unmanaged, value) => {
      const table = {
        unmanaged,
        jobs,
        variables: new Map([
          ['A', value],
          ['B', ''],
        ]),
        leftovers: [],
      };
      expect(parseCrontab(formatCrontab(table))).toEqual(table);
    }),
    seeded,
  );
});

test('a path in fstab reads back as it was written', async () => {
  await fc.assert(
    fc.property(fc.stringMatching(/^\/[a #\\\t04é]{0,12}$/), (name) => {
      const entry = { device: name, name, fstype: 'none', opts: 'bind', dump: '0', pass_num: '0' };
      expect(parseFstabLine(`${formatFstabLine(entry)} # note`)).toEqual(entry);
    }),
    seeded,
  );
});

test('an authorized key is found behind quoted options, and not inside them', () => {
  const [key, decoy] = ['one', 'two'].map((body) => Buffer.from(`\0\0\0\x0bssh-ed25519${body}`).toString('base64'));
  const options = `command="echo \\" ssh-ed25519 ${decoy} ",no-pty`;
  expect(parseKey(`${options} ssh-ed25519 ${key} Ana's "laptop`)).toEqual({
    options,
    type: 'ssh-ed25519',
    key,
    comment: `Ana's "laptop`,
  });
  expect(parseKey(`# ssh-ed25519 ${key}`)).toBeUndefined();
});

test.each([
  [{ 'log-prefix': 'in: ', jump: 'LOG', 'log-level': 'notice' }, '--jump|LOG|--log-prefix|in: |--log-level|notice'],
  [{ dport: 22, if: 'not wlan0', proto: 'tcp', syn: null }, '--protocol|tcp|--dport|22|!|-i|wlan0|--syn'],
  [
    { match: 'limit, state', connstate: 'NEW', 'tcp-flags': 'ALL SYN' },
    '-m|limit|-m|state|--state|NEW|--tcp-flags|ALL|SYN',
  ],
])('the rule %j', (given, words) => {
  expect(ruleWords(dict(given))).toEqual(words.split('|'));
});

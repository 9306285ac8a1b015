// Damages the files of the conformance cases, which reaches deeper into a parser than noise does.
// PINCH_FUZZ_RUNS and PINCH_FUZZ_SEED make a longer or another run.
import { readdirSync, readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { PinchError } from '../../states/errors.ts';
import { loadYaml } from '../../states/formats/yaml.ts';
import { dumpYaml } from '../../states/formats/yaml-dump.ts';
import { compileTarget } from '../../states/match/target.ts';
import { withinCpuTime } from '../../states/system/cpu-limit.ts';
import { regexSub } from '../../states/text/regex.ts';
import { unpackDict } from '../../states/values/pack.ts';
import { masterSources } from '../support/master-sources.ts';
import { renderer } from '../support/render.ts';

const RUNS = Number(process.env.PINCH_FUZZ_RUNS ?? 1000);
const SEED = Number(process.env.PINCH_FUZZ_SEED ?? 1);
const HANG_SECONDS = 10;
const CASES = 'test/conformance/cases';
/** These filters reach beyond the process. */
const OUTWARD = /http_query|dns_check|list_files|get_uid|connection_check/;
const COMMON = ['\n', ' ', '\\', "'", '"', '\0', '\ud83c', '🌡', '-1', '99999999999', '__proto__', 'constructor'];

function filesOf(folder: string, path: RegExp): string[] {
  return readdirSync(`${CASES}/${folder}`)
    .flatMap((name) => [
      ...readFileSync(`${CASES}/${folder}/${name}`, 'utf8').matchAll(/^-- (.+?) --\n(.*?)(?=^-- )/gms),
    ])
    .flatMap(([, name, text]) => (path.test(name) ? [text] : []));
}

/** A sample with some of its words replaced by others, dropped, or repeated many times. */
function damaged(samples: string[], pieces: string) {
  const wordsOf = (text: string) => text.match(/\w+|\s+|./gs) ?? [];
  const word = fc.oneof(
    fc.constantFrom(...pieces.split(' '), ...COMMON),
    fc.constantFrom(...new Set(samples.flatMap(wordsOf))),
  );
  const edit = fc.tuple(fc.noBias(fc.nat()), fc.nat(2), word, fc.constantFrom(0, 1, 1, 1, 1, 1, 1, 2, 40, 3000));
  return fc
    .tuple(fc.noBias(fc.constantFrom(...samples)), fc.array(edit, { minLength: 1, maxLength: 3 }))
    .map(([sample, edits]) => {
      const words = wordsOf(sample);
      for (const [place, dropped, added, times] of edits)
        words.splice(place % (words.length + 1), dropped, added.repeat(times));
      return words.join('');
    });
}

function fuzz<T>(name: string, input: () => fc.Arbitrary<T>, prepare: () => (given: T) => unknown, numRuns = RUNS) {
  test(`${name}: an error, but no crash or hang`, { timeout: 60 * RUNS }, async () => {
    const parse = prepare();
    let accepted = 0;
    const ends = (given: T) => {
      try {
        parse(given);
        accepted += 1;
      } catch (error) {
        if (!(error instanceof PinchError)) throw error;
      }
      return true;
    };
    const property = fc.property(input(), (given) => withinCpuTime(HANG_SECONDS, () => ends(given)) === true);
    await fc.assert(property, { seed: SEED, numRuns, endOnFailure: true });
    expect(accepted).toBeGreaterThan(numRuns / 50);
  });
}

const DEVICE = {
  id: 'pi-1.example',
  grains: unpackDict({
    os: 'Debian',
    roles: ['kiosk', { a: 1 }],
    net: { eth0: { ip: '10.0.0.5' } },
    ipv4: ['10.0.0.5'],
  }),
  pillar: unpackDict({ site: { name: 'barn:1', floor: 2.5, none: null } }),
};

fuzz(
  'Jinja',
  () =>
    damaged(
      filesOf('jinja', /^states\//).flatMap((text) => [text, ...(text.match(/\{\{.*?\}\}/g) ?? [])]),
      '{{ }} {% %} {# #} ( ) [ ] { } , . | ~ * ** % [0] [::-1] () |list |string',
    ).filter((text) => !OUTWARD.test(text)),
  () => {
    const { render } = renderer();
    // Without `salt`, a damaged command is never run.
    return (text) => render(text, { salt: {} });
  },
  3 * RUNS,
);

fuzz(
  'YAML',
  () =>
    damaged(
      filesOf('yaml', /\.sls$/),
      '[ ] { } , : - ? | > # &a *a <<: !!int !!float !!binary --- ... % 0x 1e 1:2 _ \t',
    ),
  () => (text) => [false, true].map((pyyaml) => dumpYaml(loadYaml(text, 'a.sls', { pyyaml }))),
);

fuzz(
  'targets',
  () =>
    fc.tuple(
      damaged(
        filesOf('top', /top\.sls$/).flatMap((text) => text.match(/(?<=^ {2}')[^'\n]+/gm) ?? []),
        '( ) * ? [ ] ! : , / @ G@ P@ I@ J@ L@ S@ E@ N@ N@loop N@all not',
      ),
      fc.constantFrom('compound', 'compound', 'glob', 'pcre', 'grain', 'grain_pcre', 'pillar', 'ipcidr', 'nodegroup'),
    ),
  () => {
    const nodegroups = unpackDict({ loop: 'N@loop', all: ['pi-1', 'pi-2'] });
    return ([target, type]) => compileTarget(target, type, { nodegroups })(DEVICE);
  },
);

fuzz(
  'regular expressions',
  () =>
    fc.tuple(
      damaged(
        [
          '^#?\\s*(?P<key>\\w+)\\s*=\\s*(.*)$',
          '(?ix) (a|b) {1,3}? \\1 # c',
          '(?<![\\d.])[^\\]a-z\\x41]+(?=\\b)',
          '(?s:.)*?\\Z',
        ],
        '( ) [ ] { } * + ? | ^ $ - (? (?: (?P=key) (?(1) (?> (?<= (?# \\N{ \\u \\U \\0 \\9 {,} {2,1}',
      ),
      damaged(['\\1', '\\g<key>: \\n', 'plain'], '\\g< > \\0 \\400 \\99'),
    ),
  () =>
    ([pattern, replacement]) =>
      regexSub(pattern, replacement, '# a = 1.5\nbb🌡\n'),
);

fuzz(
  'reclass',
  () =>
    damaged(
      filesOf('reclass', /^inventory\//).map((text) => text.replace(/^classes:.*\n(?: +- .*\n)*/m, '')),
      '${ $[ } ] : ~ = ${a} exports: self: if == != and +AllEnvs',
    ),
  () => {
    const inventory = { inventory_base_uri: '@ROOT@/inv' };
    const { write, publish, stores } = masterSources(
      { 'inv/classes/.keep': '', 'states/.keep': '', 'pillar/.keep': '' },
      { inventory },
    );
    return (text) => {
      for (const hash of stores.pillar.hashes()) stores.pillar.remove(hash);
      write('inv/nodes/pi-1.yml', text);
      publish().compiler.reclassPillar('pi-1');
    };
  },
  Math.ceil(RUNS / 5),
);

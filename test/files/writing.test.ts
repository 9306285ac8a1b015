import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { decodeText, encodeText } from '../../states/system/text-file.ts';
import { scratchDevice } from '../support/file-states.ts';

describe('changes have the shape that Salt gives', () => {
  test('file.managed', () => {
    const { state } = scratchDevice({ conf: 'a\nb\n' });
    const changes = (args) => state('file.managed', 'f', args).changes;
    expect(changes({ source: 'salt://conf', test: true })).toEqual({ newfile: '@/f' });
    expect(changes({ source: 'salt://conf', mode: 640 })).toEqual({ diff: 'New file', mode: '0640' });
    expect(changes({ contents: 'a\nc', mode: 600 })).toEqual({
      diff: '--- \n+++ \n@@ -1,2 +1,2 @@\n a\n-b\n+c\n',
      mode: '0600',
    });
    expect(changes({ contents: 'secret', show_changes: false })).toEqual({ diff: '<show_changes=False>' });
    expect(changes({ contents: 'other secret', show_diff: false })).toEqual({ diff: '<show_changes=False>' });
  });

  test('file.directory and file.recurse', () => {
    const { state, sh } = scratchDevice({ 't/sub/a': 'a\n' });
    sh('mkdir d; touch d/stale');
    expect(state('file.directory', 'd', { mode: 700, clean: true }).changes).toEqual({
      '@/d': { mode: '0700' },
      '@/d/stale': { removed: 'Removed due to clean' },
      mode: '0700',
      removed: ['@/d/stale'],
    });
    expect(state('file.recurse', 'd', { source: 'salt://t', file_mode: 640 }).changes).toEqual({
      '@/d/sub': { '@/d/sub': { directory: 'new' } },
      '@/d/sub/a': { diff: 'New file', mode: '0640' },
    });
  });
});

describe('bytes', () => {
  test('any bytes survive being read as text', async () => {
    const pieces = fc.array(
      fc.oneof(
        fc.uint8Array({ maxLength: 4 }),
        fc.string({ unit: 'binary' }).map((text) => Buffer.from(text)),
      ),
    );
    const property = fc.property(pieces, (parts) =>
      encodeText(decodeText(Buffer.concat(parts))).equals(Buffer.concat(parts)),
    );
    await fc.assert(property, { seed: 1, numRuns: 500 });
  });

  test.each([
    ['file.replace', { pattern: '^a=1', repl: 'a=2' }],
    ['file.line', { mode: 'replace', match: '^a=', content: 'a=2' }],
    ['file.keyvalue', { key: 'a', value: '2' }],
  ])('%s keeps Latin-1, CRLF and a byte-order mark', (fun, args) => {
    const { state, sh, read } = scratchDevice();
    sh(String.raw`printf '\xef\xbb\xbfa=1\r\nname=caf\xe9\r\n' > f`);
    expect(state(fun, 'f', args).result).toBe(true);
    expect(read('f')).toBe('\xef\xbb\xbfa=2\r\nname=caf\xe9\r\n');
  });

  test('a large source is copied, compared and described without a diff', () => {
    const { state, sh } = scratchDevice();
    sh('head -c 9000000 /dev/urandom > ../base/big; head -c 9000000 /dev/zero > f');
    expect(state('file.managed', 'f', { source: 'salt://big' }).changes.diff).toMatch(/^Replace large file/);
    sh('cmp f ../base/big');
    expect(state('file.managed', 'f', { source: 'salt://big' }).changes).toEqual({});
  });

  test('a directory with a name that is not UTF-8 can be removed', () => {
    const { state, sh } = scratchDevice();
    sh(String.raw`mkdir d; touch $'d/caf\xe9'`);
    expect(state('file.absent', 'd').result).toBe(true);
    expect(sh('ls -A')).toBe('');
  });
});

describe('secrets', () => {
  test('the file for check_cmd and the backups are private', () => {
    const { state, sh, work } = scratchDevice();
    sh('echo old > f; chmod 600 f');
    state('file.managed', 'f', { contents: 'new', backup: 'minion', check_cmd: `stat -c %a >${work}/seen` });
    state('file.replace', 'f', { pattern: 'new', repl: 'newer' });
    expect(sh('cat seen; stat -c %a f f.bak; find ../cache -type f -printf "%m " -exec cat {} +')).toBe(
      '600\n600\n600\n600 old',
    );
  });
});

describe('the host hears of each change first', () => {
  test.each([
    ['file.managed', 'a/b', { contents: 'x', makedirs: true }, ['a', 'a/b']],
    ['file.managed', 'link', { mode: 600 }, ['f']],
    ['file.replace', 'f', { pattern: 'x', repl: 'y' }, ['f.bak', 'f']],
    ['file.absent', 'd', {}, ['d/inner', 'd']],
    ['file.symlink', 'f', { target: 'd', backupname: 'old' }, ['old', 'f']],
    ['file.directory', 'd', { mode: 700, recurse: ['mode'] }, ['d', 'd/inner']],
    ['file.managed', 'f', { contents: 'y', test: true }, []],
    ['file.managed', 'f', { contents: 'x' }, []],
  ])('%s of %s with %j', (fun, name, args, expected) => {
    const { state, sh, announced } = scratchDevice();
    sh('echo x > f; ln -s f link; mkdir d; touch d/inner');
    expect(state(fun, name, args).result).not.toBe(false);
    expect([...new Set(announced)]).toEqual(expected);
  });
});

describe('file.recurse', () => {
  test('writes many files in batches, and leaves no temporary one', () => {
    const { state, sh } = scratchDevice();
    sh('mkdir -p ../base/t/{a,b}; for n in $(seq 300); do echo $n > ../base/t/a/$n; echo $n > ../base/t/b/$n; done');
    expect(Object.keys(state('file.recurse', 'd', { source: 'salt://t' }).changes)).toHaveLength(602);
    sh('diff -r d ../base/t');
    expect(state('file.recurse', 'd', { source: 'salt://t' }).changes).toEqual({});
  });

  test('keeps links on request, to files and to folders', () => {
    const { state, sh } = scratchDevice({ 't/f': 'x', 't/sub/g': 'y' });
    sh('ln -s f ../base/t/link; ln -s sub ../base/t/folder-link');
    expect(state('file.recurse', 'd', { source: 'salt://t', keep_symlinks: true }).result).toBe(true);
    expect(sh('readlink d/link d/folder-link')).toBe('f\nsub');
  });
});

describe('nothing is lost that the state did not give up', () => {
  test('clean spares the folder of an excluded file', () => {
    const { state, sh } = scratchDevice();
    sh('mkdir -p d/sub; touch d/sub/{a.keep,b}');
    state('file.directory', 'd', { clean: true, exclude_pat: '*.keep' });
    expect(sh('find d -type f')).toBe('d/sub/a.keep');
  });

  test('file.tidied with only an age spares what is new', () => {
    const { state, sh } = scratchDevice();
    sh('mkdir d; touch d/new; touch -d "9 days ago" d/old');
    expect(state('file.tidied', 'd', { age: 7 }).changes).toEqual({ removed: ['@/d/old'] });
  });

  test('max_depth stops at its depth', () => {
    const { state, sh } = scratchDevice();
    sh('mkdir -p d/a; touch d/f d/a/f');
    state('file.directory', 'd', { file_mode: 600, recurse: ['mode'], max_depth: 0 });
    expect(sh('stat -c %a d/f d/a/f')).toBe('600\n644');
  });

  test('a forced copy or move onto its own source is refused', () => {
    const { state, sh, work } = scratchDevice();
    sh('mkdir d; echo x > d/f');
    expect(state('file.copy', 'd', { source: `${work}/d/f`, force: true }).result).toBe(false);
    expect(state('file.rename', 'd', { source: `${work}/d`, force: true }).result).toBe(false);
    expect(sh('cat d/f')).toBe('x');
  });

  test('a key that is appended does not join an unended last line', () => {
    const { state, sh, read } = scratchDevice();
    sh('printf a=1 > f');
    state('file.keyvalue', 'f', { key: 'b', value: 2, append_if_not_found: true });
    expect(read('f')).toBe('a=1\nb=2\n');
  });

  test('a line that was indented on insertion is not inserted again', () => {
    const { state, sh } = scratchDevice();
    sh("echo '  a' > f");
    const ensure = () => state('file.line', 'f', { mode: 'ensure', after: 'a', content: 'b' }).changes;
    expect([ensure().diff, ensure().diff]).toEqual([expect.stringContaining('+  b'), undefined]);
  });
});

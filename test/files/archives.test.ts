import { readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { scratchDevice } from '../support/file-states.ts';

/** `script` makes the archive `a` out of the folder `app`. */
function deviceWithArchive(script: string) {
  const device = scratchDevice();
  device.sh(`mkdir -p app/sub outside; seq 2000 > 'app/sub/é "x"'; ln -s sub app/link; ${script}`);
  const extract = (archive_format, args = {}) =>
    device.state('archive.extracted', 'out', { source: `${device.work}/a`, archive_format, ...args });
  return { ...device, extract };
}

const zip = (options = '') => `zip -qry ${options} a.zip app; mv a.zip a`;

describe('formats', () => {
  test.each([
    ['tar', 'tar cJf a app'],
    ['tar', 'tar cjf a app'],
    ['tar', 'ln app/sub/* app/hard; tar --zstd -cf a app'],
    ['zip', zip()],
    ['zip', zip('-0')],
    ['zip', zip('-fz')],
    ['zip', `head -c 17M /dev/zero > app/big; ${zip('-1')}`],
  ])('%s from: %s', (format, script) => {
    const { extract, sh } = deviceWithArchive(script);
    expect(extract(format)).toMatchObject({ result: true });
    sh('diff -r --no-dereference app out/app');
    expect([extract(format).changes, sh('ls -A out')]).toEqual([{}, 'app']);
  });

  test('a zip with a password', () => {
    const { extract, sh } = deviceWithArchive(zip('-P right'));
    expect(extract('zip').comment).toContain("give 'password'");
    expect(extract('zip', { password: 'wrong' }).comment).toContain('password does not open');
    extract('zip', { password: 'right' });
    sh('diff -r app out/app');
  });

  test('options that rename or leave out members settle after one run', () => {
    const { extract, sh } = deviceWithArchive('tar cf a app');
    const args = { options: '--exclude=link --transform s/^app/new/' };
    extract('tar', args);
    expect([sh('ls out/new'), extract('tar', args).changes]).toEqual(['sub', {}]);
  });
});

describe('a bad archive changes nothing', () => {
  test.each([
    ['tar', 'tar cf a -P --transform s,^app/sub,app/../../outside, app', 'outside the directory'],
    ['tar', 'tar cf a -P $PWD/app', 'outside the directory'],
    [
      'tar',
      'ln -s $PWD/outside app/way; tar cf a app; tar rf a --transform s,sub,way, app/sub/*',
      'outside the directory',
    ],
    ['tar', 'ln app/sub/* app/hard; tar cf a -P --transform s,.*,../outside/x,RSh app', 'outside the directory'],
    ['tar', 'truncate -s 2G app/hollow; tar cSf a app', 'expands to more than 1024 MiB'],
    ['tar', 'tar czf a app; truncate -s -300 a', 'tar failed'],
    ['zip', 'touch x; cd app; zip -q ../a.zip ../x; mv ../a.zip ../a', 'outside the directory'],
    ['zip', 'zip -qy a.zip app/link; zip -q a.zip app/link/*; mv a.zip a', 'outside the directory'],
    ['zip', `${zip()}; truncate -s -30 a`, 'cut short'],
    ['zip', `${zip('-0')}; sed -i s/1999/9991/ a`, 'fails its checksum'],
  ])('%s from: %s', (format, script, cause) => {
    const { extract, sh } = deviceWithArchive(script);
    const before = sh('find . | sort');
    expect(extract(format, { enforce_toplevel: false })).toMatchObject({
      result: false,
      comment: expect.stringContaining(cause),
    });
    expect(sh('find . | sort')).toBe(before);
  });

  test('a zip member that is larger than it says', () => {
    const { extract, work } = deviceWithArchive('zip -q a.zip app/sub/*; mv a.zip a');
    const bytes = readFileSync(`${work}/a`);
    bytes.writeUInt32LE(10, bytes.lastIndexOf('PK\x01\x02') + 24);
    writeFileSync(`${work}/a`, bytes);
    expect(extract('zip').comment).toContain('damaged');
  });

  test('a link in the destination does not lead members out of it', () => {
    const { extract, sh } = deviceWithArchive('tar cf a app/sub/*; mkdir out; ln -s ../outside out/app');
    expect(extract('tar').comment).toContain('leads out of');
    expect(sh('ls -A outside')).toBe('');
  });
});

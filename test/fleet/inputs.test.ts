import { expect, test } from 'vitest';
import { LIMITS } from '../../protocol/limits.ts';
import { startFleet } from '../support/fleet.ts';

test('large files, and those that templates name, are on the device before the first change', async () => {
  const large = (word: string) => word.repeat(LIMITS.smallFile + 1);
  const fleet = await startFleet({
    files: {
      'states/top.sls': "base: {'*': [app]}",
      'states/app.sls': `
first: {cmd.run: [name: "touch @ROOT@/begun; until [ -e @ROOT@/go ] || [ ! -d @ROOT@ ]; do sleep 0.05; done"]}
@ROOT@/plain: {file.managed: [source: salt://a]}
@ROOT@/rendered: {file.managed: [source: salt://app/outer, template: jinja]}
@ROOT@/folder: {file.recurse: [source: salt://folder, template: jinja]}
@ROOT@/end: {file.managed: [contents: end]}`,
      'states/app/outer': "{% include './inner' %}",
      'states/app/inner': "{% import_text 'b' as b %}{{ b }}",
      'states/folder/file': "{{ salt['cp.get_file_str']('salt://c') }}",
      ...Object.fromEntries(['a', 'b', 'c'].map((name) => [`states/${name}`, large(name)])),
    },
  });
  await fleet.enrol('pi-1');
  await fleet.pinch('pi-1', 'state.apply', '--async');
  await fleet.untilFile('begun', '');
  await fleet.master.stop('SIGKILL');
  fleet.write('go', '');
  await fleet.untilFile('end', 'end\n');
  const lengths = ['plain', 'rendered', 'folder/file'].map((name) => fleet.read(name)?.trim().length);
  expect(lengths).toEqual(Array(3).fill(LIMITS.smallFile + 1));
});

import { readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { withWords } from '../../states/modules/system/raspi/cmdline.ts';
import {
  withOverlay,
  withoutOverlay,
  withParameter,
  withSetting,
} from '../../states/modules/system/raspi/config-txt.ts';
import { scratchDevice } from '../support/scratch-device.ts';

const lines = (text: string) => text.split(' | ');
const overlay = (name: string, parameters?: object, identifiedBy: string[] = []) => ({
  name,
  parameters: parameters && new Map(Object.entries(parameters)),
  identifiedBy,
});

describe('config.txt', () => {
  test.each([
    ['a=1 # why | [pi4] | a=2', [], 'a=3 # why | [pi4] | a=2'],
    ['#a=1 | b=1 | [pi4] | a=2 | [all]', [], '#a=1 | b=1 | a=3 | [pi4] | a=2 | [all]'],
    ['[PI4] | b=1 | [all] | c=1', ['pi4'], '[PI4] | b=1 | a=3 | [all] | c=1'],
    ['[pi4] | a=3 | [all] | a=1', ['pi4'], '[pi4] | a=3 | [all] | a=1 |  | [pi4] | a=3 |  | [all]'],
    ['[gpio4=1] | [pi4] | a=2', ['pi4'], '[gpio4=1] | [pi4] | a=2 |  | [all] | [pi4] | a=3 |  | [all]'],
  ])('%s with a=3 for %j', (before, section, after) => {
    expect(withSetting(lines(before), section, 'a', '3')).toEqual(lines(after));
  });

  test.each([
    ['dtparam=spi=on,audio=off | dtoverlay=x', 'dtparam=spi=on,audio=on | dtoverlay=x'],
    ['dtparam=audio', 'dtparam=audio'],
    ['a=1 | # video | dtoverlay=x', 'a=1 | dtparam=audio=on | # video | dtoverlay=x'],
    ['dtoverlay=x | dtparam=audio=off', 'dtoverlay=x | dtparam=audio=off | dtoverlay= | dtparam=audio=on'],
  ])("%s with the board's audio on", (before, after) => {
    expect(withParameter(lines(before), [], 'audio', 'on')).toEqual(lines(after));
  });

  test("an overlay's parameters keep their order and their lines", () => {
    const before = lines('dtoverlay=x:b=1,old,a=1 | dtparam=c=1,spi=on | dtoverlay=y');
    expect(withOverlay(before, [], overlay('x', { a: '2', b: '1', c: '2', d: 'on' }))).toEqual(
      lines('dtoverlay=x,b=1,a=2,d=on | dtparam=c=2,spi=on | dtoverlay=y'),
    );
  });

  test('uses of one overlay are told apart by the parameters that identify them', () => {
    const before = lines('dtoverlay=key,gpio=1,code=5 | dtoverlay=key,gpio=2,code=6');
    expect(withOverlay(before, [], overlay('key', { gpio: '2', code: '7' }, ['gpio']))[1]).toBe(
      'dtoverlay=key,gpio=2,code=7',
    );
    expect(withoutOverlay(before, [], overlay('key', { gpio: '1' }, ['gpio']))).toEqual([before[1]]);
    expect(() => withOverlay(before, [], overlay('key', { gpio: '3' }))).toThrow('identified_by');
  });

  test('a line that the firmware would cut is refused', () => {
    expect(withSetting([], [], 'a', 'x'.repeat(96))).toHaveLength(1);
    expect(() => withSetting([], [], 'a', 'x'.repeat(97))).toThrow('98 characters');
  });
});

describe('any edit of any config.txt', () => {
  /** What the firmware of a board makes of a file. */
  function boot(file: readonly string[], model: string, pinIsHigh: boolean) {
    const seen = { settings: {}, board: {}, overlays: [] };
    let [modelFits, pinFits, target] = [true, true, seen.board];
    for (const line of file) {
      const [key, ...rest] = line.split('=');
      if (line === '[all]') [modelFits, pinFits] = [true, true];
      else if (line.startsWith('[pi')) modelFits = line === `[${model}]`;
      else if (line === '[gpio4=1]') pinFits = pinIsHigh;
      else if (!modelFits || !pinFits || /^(#|$)/.test(line)) continue;
      else if (key === 'dtparam') target[rest[0]] = rest[1];
      else if (key !== 'dtoverlay') seen.settings[key] = rest[0];
      else if (rest[0] === '') target = seen.board;
      else {
        target = { name: rest[0] };
        seen.overlays.push(target);
      }
    }
    return seen;
  }

  const pieces =
    '[all] | [all] | [pi4] | [pi5] | [gpio4=1] | # note |  | a=1 | a=2 | b=1 | dtparam=p=1 | dtparam=p=2 | dtparam=q=1 | dtoverlay=x | dtoverlay=y | dtoverlay=';
  const files = fc.array(fc.constantFrom(...lines(pieces)), { maxLength: 14, size: 'max' });
  const sections = fc.constantFrom([], ['pi4'], ['pi4', 'gpio4=1']);
  const boards = ['pi3', 'pi4', 'pi5'].flatMap((model) => [true, false].map((pin) => [model, pin] as const));
  const edits = {
    setting: (file, section) => withSetting(file, section, 'a', '9'),
    unset: (file, section) => withSetting(file, section, 'a'),
    parameter: (file, section) => withParameter(file, section, 'p', '9'),
    overlay: (file, section) => withOverlay(file, section, overlay('z')),
    removal: (file, section) => withoutOverlay(file, section, overlay('x')),
  };
  const holds = (check: (file: string[], section: string[]) => void) =>
    fc.assert(fc.property(files, sections, check), { seed: 5, numRuns: 1500 });

  test.each(Object.entries(edits))('%s is idempotent and keeps the comments', async (_, edit) => {
    await holds((file, section) => {
      const edited = edit(file, section);
      expect(edit(edited, section)).toEqual(edited);
      expect(edited.filter((line) => line === '# note')).toEqual(file.filter((line) => line === '# note'));
    });
  });

  test('takes effect on the boards of its section, and changes nothing else on any board', async () => {
    await holds((file, section) => {
      for (const [model, pin] of boards) {
        const before = boot(file, model, pin);
        const after = (name: string) => boot(edits[name](file, section), model, pin);
        const isExactly =
          section.length > 0 ? model === 'pi4' && pin === (section.length === 2) : model === 'pi3' && !pin;
        const isWithin = section.length === 0 || (model === 'pi4' && (pin || section.length === 1));
        if (isExactly) {
          expect(after('setting')).toEqual({ ...before, settings: { ...before.settings, a: '9' } });
          expect(after('parameter')).toEqual({ ...before, board: { ...before.board, p: '9' } });
          expect(after('overlay')).toEqual({ ...before, overlays: [...before.overlays, { name: 'z' }] });
        } else if (!isWithin) {
          for (const name of Object.keys(edits)) expect(after(name)).toEqual(before);
        }
      }
    });
  });

  test('removing an overlay gives its parameters to no other', async () => {
    await holds((file) => {
      const before = boot(file, 'pi3', false).overlays.filter(({ name }) => name !== 'x');
      expect(boot(edits.removal(file, []), 'pi3', false).overlays).toEqual(before);
    });
  });
});

describe('cmdline.txt', () => {
  const stock = 'console=serial0,115200 console=tty1 root=PARTUUID=1-02 a-b=1 x="y z"';
  test.each([
    [['a_b=2', 'quiet'], [], 'console=serial0,115200 console=tty1 root=PARTUUID=1-02 a_b=2 x="y z" quiet'],
    [['console=serial0,9600'], ['x'], 'console=serial0,9600 console=tty1 root=PARTUUID=1-02 a-b=1'],
    [['console=tty3'], ['console'], 'root=PARTUUID=1-02 a-b=1 x="y z" console=tty3'],
    [[], ['console=tty1', 'a-b=2'], 'console=serial0,115200 root=PARTUUID=1-02 a-b=1 x="y z"'],
  ])('with %j and without %j', (present, absent, after) => {
    expect(withWords([stock], present, absent)).toEqual([after]);
    expect(withWords([after], present, absent)).toEqual([after]);
  });

  test("init's words stay last, and a line that would not boot is refused", () => {
    expect(withWords(['root=/dev/a -- single'], ['quiet'], ['single'])).toEqual(['root=/dev/a quiet -- single']);
    expect(() => withWords([stock], [], ['root'])).toThrow('would not boot');
    expect(() => withWords([stock], ['x'.repeat(1000)], [])).toThrow('would cut');
  });
});

test('a file from Windows keeps its line endings, and a reboot is asked for only after a change', async () => {
  const device = scratchDevice({
    'boot/config.txt': '\ufeffgpu_mem=64\r\n# café\r\nold=1',
    'states/boot.sls': `
video:
  raspi.config: [folder: '@ROOT@/boot', reboot: True, settings: {gpu_mem: 128, disable_splash: True, old: null, gpio=17: 'op,dh'}]`,
  });
  const changes = async () => Object.values(await device.value('state.apply', 'boot'))[0].changes;
  expect(await changes()).toEqual({ diff: expect.stringContaining('gpu_mem=128'), reboot: true });
  expect(readFileSync(`${device.root}/boot/config.txt`, 'utf8')).toBe(
    '\ufeffgpu_mem=128\r\n# café\r\ndisable_splash=1\r\ngpio=17=op,dh\r\n',
  );
  expect(await changes()).toEqual({});
});

test('system.reboot leaves the later states for after the reboot', async () => {
  const device = scratchDevice({ 'states/boot.sls': 'new kernel: system.reboot\nlater: test.succeed_with_changes' });
  const ran = async (...words: string[]) =>
    Object.values(await device.value('state.apply', 'boot', ...words))
      .map((state) => state.__id__)
      .sort();
  expect(await ran('test=True')).toEqual(['later', 'new kernel']);
  expect(Object.values(await device.value('state.apply', 'boot'))).toMatchObject([
    {
      __id__: 'new kernel',
      changes: { reboot: 'needed' },
      comment: expect.stringMatching(/leaves to you.*have not run/),
    },
  ]);
});

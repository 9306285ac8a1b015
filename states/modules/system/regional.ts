// Time zone, locale and keyboard. These edit the files that systemd's own tools edit, and so need no bus.
import { readlinkSync } from 'node:fs';
import type { Context } from '../../context.ts';
import { defineFunction, defineState, type FunctionDeclaration, type Module, type Plan } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { defaulted, flag, type Param, required } from '../../params.ts';
import { runOrFail } from '../../system/command.ts';
import { makeSymlink } from '../../system/entries.ts';
import { planLines, readLines, replaceLines, toLines, words } from '../../system/lines.ts';
import { inspect } from '../../system/paths.ts';
import { dict } from '../../values/value.ts';
import { matching } from './kinds.ts';
import { carryOut, planAction, planSteps } from './plan.ts';

const ZONES = '/usr/share/zoneinfo';
const LOCALTIME = '/etc/localtime';
const ZONE_NAME = '/etc/timezone';
const ADJTIME = '/etc/adjtime';
const LOCALE = '/etc/default/locale';
const KEYBOARD = '/etc/default/keyboard';

function currentZone(): string {
  const found = inspect(LOCALTIME);
  if (!found) return 'UTC';
  return found.isSymbolicLink()
    ? readlinkSync(LOCALTIME).replace(/^.*zoneinfo\//, '')
    : (readLines(ZONE_NAME)[0] ?? '');
}

function clockIsLocal(): boolean {
  return readLines(ADJTIME)[2] === 'LOCAL';
}

function planZone(context: Context, zone: string, utc = false): Plan {
  if (!inspect(`${ZONES}/${zone}`, true)?.isFile()) throw new PinchError(`there is no time zone '${zone}' in ${ZONES}`);
  const nameFile = inspect(ZONE_NAME) && planLines(context, ZONE_NAME, () => [zone]);
  const setZone = (): void => {
    makeSymlink(context, LOCALTIME, `${ZONES}/${zone}`);
    nameFile?.write();
  };
  const setClock = (): void => planLines(context, ADJTIME, (lines) => [...lines.slice(0, 2), 'UTC'])?.write();
  return planSteps('The time zone', zone, [
    (currentZone() !== zone || nameFile) && { key: 'timezone', value: zone, run: setZone },
    utc && clockIsLocal() && { key: 'utc', value: true, run: setClock },
  ]);
}

function assigns(name: string): (line: string) => boolean {
  return (line) => line.trimStart().startsWith(`${name}=`);
}

/** From a file of shell assignments. */
function readVariable(path: string, name: string): string {
  return /=["']?([^"'\s]*)/.exec(readLines(path).findLast(assigns(name)) ?? '')?.[1] ?? '';
}

function writeVariable(context: Context, path: string, name: string, value: string): void {
  planLines(context, path, (lines) => replaceLines(lines, assigns(name), [`${name}="${value}"`]))?.write();
}

/** `en_GB.UTF-8 UTF-8` and `en_GB.utf8` name one locale. */
function normalLocale(name: string): string {
  return (words(name)[0] ?? '').replace(/\.[^@]+/, (charset) => charset.toLowerCase().replaceAll('-', ''));
}

function hasLocale(name: string): boolean {
  return toLines(runOrFail(['locale', '-a'])).some((each) => normalLocale(each) === normalLocale(name));
}

function planLocale(context: Context, name: string): Plan {
  if (hasLocale(name)) return { comment: `The locale ${name} is already present` };
  const generate = (): void => {
    const supported = ['/usr/share/i18n/SUPPORTED', '/usr/local/share/i18n/SUPPORTED'].flatMap(readLines);
    if (supported.length === 0) throw new PinchError("generating a locale needs the package 'locales'");
    const isEntry = (line: string): boolean => words(line).length === 2 && normalLocale(line) === normalLocale(name);
    const entry = supported.find(isEntry);
    if (!entry) throw new PinchError(`there is no locale '${name}' in /usr/share/i18n/SUPPORTED`);
    const isListed = (line: string): boolean => isEntry(line.replace(/^#/, ''));
    planLines(context, '/etc/locale.gen', (lines) => replaceLines(lines, isListed, [entry]))?.write();
    runOrFail(['locale-gen', '--keep-existing']);
    if (!hasLocale(name)) throw new PinchError(`locale-gen did not make the locale ${name}`);
  };
  return planAction(`The locale ${name}`, 'present', dict({ locale: name }), generate);
}

function planSystemLocale(context: Context, given: string): Plan {
  const [name = ''] = words(given);
  const select = (): void => {
    carryOut(planLocale(context, name));
    writeVariable(context, LOCALE, 'LANG', name);
  };
  return planAction('The system locale', name, dict({ locale: name }), readVariable(LOCALE, 'LANG') !== name && select);
}

function planKeyboard(context: Context, layout: string): Plan {
  const select = (): void => writeVariable(context, KEYBOARD, 'XKBLAYOUT', layout);
  return planAction(
    'The keyboard layout',
    layout,
    dict({ layout }),
    readVariable(KEYBOARD, 'XKBLAYOUT') !== layout && select,
  );
}

function getter(name: string, doc: string, run: () => string, aliases?: string[]): FunctionDeclaration {
  return defineFunction({ name, aliases, doc, params: {}, run });
}

function setter(
  name: string,
  doc: string,
  params: Readonly<Record<string, Param<string>>>,
  plan: (context: Context, value: string) => Plan,
): FunctionDeclaration {
  return defineFunction({
    name,
    doc,
    params,
    run(args, context) {
      carryOut(plan(context, Object.values(args).join()));
      return true;
    },
  });
}

const zone = required(matching('the name of a time zone', /^[\w+-]+(\/[\w+-]+)*$/), 'Such as Europe/London.');
const locale = required(matching('the name of a locale', /^[\w.@-]+( [\w-]+)?$/), 'Such as en_GB.UTF-8.');
const layout = required(matching('the name of a keyboard layout', /^[\w,-]+$/), 'Such as gb.');

export const regional: Module = {
  states: [
    defineState({
      name: 'timezone.system',
      doc: 'Sets the time zone.',
      params: { name: zone, utc: defaulted(flag, true, 'Has the hardware clock keep UTC. False leaves it as it is.') },
      check: ({ name, utc }, context) => planZone(context, name, utc),
    }),
    defineState({
      name: 'locale.present',
      doc: 'Generates a locale.',
      params: { name: locale },
      check: ({ name }, context) => planLocale(context, name),
    }),
    defineState({
      name: 'locale.system',
      doc: "Sets the system's LANG, and generates that locale if need be.",
      params: { name: locale },
      check: ({ name }, context) => planSystemLocale(context, name),
    }),
    defineState({
      name: 'keyboard.system',
      aliases: ['keyboard.xorg'],
      doc: 'Sets the keyboard layout of the console and the desktop, from the next boot on.',
      params: { name: layout },
      check: ({ name }, context) => planKeyboard(context, name),
    }),
  ],
  functions: [
    getter('timezone.get_zone', 'The time zone.', currentZone),
    getter('timezone.get_offset', 'The offset from UTC, such as +0100.', () => runOrFail(['date', '+%z']).trim()),
    getter('timezone.get_zonecode', 'The abbreviation of the time zone.', () => runOrFail(['date', '+%Z']).trim()),
    getter('timezone.get_hwclock', 'What the hardware clock keeps.', () => (clockIsLocal() ? 'localtime' : 'UTC')),
    getter('locale.get_locale', "The system's LANG.", () => readVariable(LOCALE, 'LANG')),
    getter('keyboard.get_sys', 'The keyboard layout.', () => readVariable(KEYBOARD, 'XKBLAYOUT'), ['keyboard.get_x']),
    setter('timezone.set_zone', 'Sets the time zone.', { timezone: zone }, planZone),
    setter('locale.set_locale', "Sets the system's LANG.", { locale }, planSystemLocale),
    setter('locale.gen_locale', 'Generates a locale.', { locale }, planLocale),
    setter('keyboard.set_sys', 'Sets the keyboard layout.', { layout }, planKeyboard),
    defineFunction({
      name: 'locale.avail',
      doc: 'Whether a locale is generated.',
      params: { locale },
      run: ({ locale }) => hasLocale(locale),
    }),
    defineFunction({
      name: 'locale.list_avail',
      doc: 'The locales that are generated.',
      params: {},
      run: () => toLines(runOrFail(['locale', '-a'])),
    }),
  ],
};

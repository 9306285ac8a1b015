import { join } from 'node:path';
import { defineFunction, defineState, type Module, type Plan, type StateContext } from '../../../declare.ts';
import { PinchError } from '../../../errors.ts';
import { type ArgsOf, defaulted, flag, type Kind, listOf, mapping, optional, required, text } from '../../../params.ts';
import { runOrFail } from '../../../system/command.ts';
import { planLines, readLines } from '../../../system/lines.ts';
import { inspect } from '../../../system/paths.ts';
import { repr } from '../../../values/print.ts';
import { type Dict, dict, float } from '../../../values/value.ts';
import { absolutePath, matching } from '../kinds.ts';
import { planSteps } from '../plan.ts';
import { withWords } from './cmdline.ts';
import { withOverlay, withoutOverlay, withParameter, withSetting } from './config-txt.ts';

const common = {
  name: required(text, 'A label.'),
  reboot: defaulted(flag, false, 'Reboots at the end of the run if the file changed.'),
  folder: optional(absolutePath, 'The boot partition: /boot/firmware if that exists, or else /boot.'),
};

/** Since Bookworm, the files in /boot are only notes that point to /boot/firmware. */
function bootFile(name: string, folder = inspect('/boot/firmware', true) ? '/boot/firmware' : '/boot'): string {
  const path = join(folder, name);
  if (!inspect(path, true))
    throw new PinchError(`there is no ${path}: is this a Raspberry Pi with its boot partition mounted?`);
  return path;
}

function planBootFile(
  context: StateContext,
  { folder, reboot }: ArgsOf<typeof common>,
  name: string,
  edit: (lines: readonly string[]) => readonly string[],
): Plan {
  const path = bootFile(name, folder);
  const change = planLines(context, path, edit);
  return planSteps(path, 'up to date', [
    change && { key: 'diff', value: change.diff, run: change.write },
    change && reboot && { key: 'reboot', value: true, run: () => void context.host.requestReboot(context.id) },
  ]);
}

interface Grammar {
  readonly name: RegExp;
  readonly value: RegExp;
  /** How false and true are written. */
  readonly switches: readonly [string, string];
}

const SETTINGS: Grammar = {
  name: /^(?!(dtoverlay|dtparam|gpio|include|initramfs)$)(\w+(:\d+)?|gpio=[\d,-]+)$/i,
  value: /^[^\r\n\0#]*$/,
  switches: ['0', '1'],
};
const PARAMETERS: Grammar = { name: /^[\w-]+$/, value: /^[^\s\0#,]+$/, switches: ['off', 'on'] };

/** None stays undefined. */
function entriesOf(given: Dict, grammar: Grammar): [string, string | undefined][] {
  return [...given].map(([name, value]) => {
    if (typeof name !== 'string' || !grammar.name.test(name)) {
      throw new PinchError(
        `${repr(name)} cannot be set this way; there are raspi.overlay, 'dtparams' and 'gpio=17: op,dh'`,
      );
    }
    if (value === null) return [name, undefined];
    const written = typeof value === 'boolean' ? grammar.switches[Number(value)] : text.read(value)?.trim();
    if (written === undefined || !grammar.value.test(written))
      throw new PinchError(`${repr(value)} cannot be the value of ${name}`);
    return [name, written];
  });
}

const filterText = matching('a filter such as pi4', /^\[?[\w=:&+<>. -]+\]?$/);
const filter: Kind<string> = {
  name: `${filterText.name}, in quotes if it is a serial number`,
  read: (value) => (typeof value === 'string' ? filterText.read(value)?.replace(/[[\]]/g, '') : undefined),
};
const section = defaulted(listOf(filter), 'all', 'The filter, such as `pi4`, or several that must all hold.');
const kernelWords = listOf(matching('one word of a kernel command line', /^(?!--$)("[^"\r\n\0]*"|[^\s"\0])+$/));

const THROTTLING = ['under_voltage', 'frequency_capped', 'throttled', 'soft_temperature_limit'];
const THROTTLED_FILE = '/sys/devices/platform/soc/soc:firmware/get_throttled';
const SINCE_BOOT_SHIFT = 16;

function throttling(): Dict {
  const [answer = runOrFail(['vcgencmd', 'get_throttled'], { timeout: 10 })] = readLines(THROTTLED_FILE);
  const bits = Number.parseInt(answer.replace(/.*=/, ''), 16);
  if (Number.isNaN(bits)) throw new PinchError(`the firmware answered ${repr(answer)}`);
  const flags = (shift: number): Dict =>
    new Map(THROTTLING.map((name, bit) => [name, ((bits >> (bit + shift)) & 1) === 1]));
  return dict({ now: flags(0), since_boot: flags(SINCE_BOOT_SHIFT) });
}

export const raspi: Module = {
  states: [
    defineState({
      name: 'raspi.config',
      doc: 'Sets options of config.txt. A value of None removes one.',
      params: {
        ...common,
        settings: defaulted(mapping, dict(), 'Options such as `gpu_mem: 128`. True is 1.'),
        dtparams: defaulted(mapping, dict(), "Parameters of the board's device tree, such as `i2c_arm: on`."),
        section,
      },
      check(args, context) {
        if (args.settings.size + args.dtparams.size === 0) throw new PinchError("give 'settings' or 'dtparams'");
        return planBootFile(context, args, 'config.txt', (before) => {
          let lines = before;
          for (const [key, value] of entriesOf(args.settings, SETTINGS))
            lines = withSetting(lines, args.section, key, value);
          for (const [key, value] of entriesOf(args.dtparams, PARAMETERS))
            lines = withParameter(lines, args.section, key, value);
          return lines;
        });
      },
    }),
    defineState({
      name: 'raspi.overlay',
      doc: 'Loads a device tree overlay in config.txt, or stops loading it.',
      params: {
        ...common,
        name: required(matching('the name of an overlay', /^[\w.+-]+$/), 'The overlay.'),
        params: optional(mapping, 'All of its parameters. Unless given, they stay as they are.'),
        identified_by: defaulted(
          listOf(text),
          [],
          'For an overlay that is used several times: the parameters that say which.',
        ),
        present: defaulted(flag, true, 'False removes it.'),
        section,
      },
      check(args, context) {
        const entries = args.params && entriesOf(args.params, PARAMETERS);
        const parameters =
          entries && new Map(entries.flatMap(([key, value]) => (value === undefined ? [] : [[key, value] as const])));
        const missing = args.identified_by.find((key) => !parameters?.has(key));
        if (missing !== undefined) throw new PinchError(`'identified_by' names ${missing}, which is not in 'params'`);
        const overlay = { name: args.name, parameters, identifiedBy: args.identified_by };
        const edit = args.present ? withOverlay : withoutOverlay;
        return planBootFile(context, args, 'config.txt', (lines) => edit(lines, args.section, overlay));
      },
    }),
    defineState({
      name: 'raspi.cmdline',
      doc: "Adds and removes words of the kernel's command line in cmdline.txt.",
      params: {
        ...common,
        present: defaulted(kernelWords, [], 'Words such as `quiet`. `name=value` replaces another value of that name.'),
        absent: defaulted(kernelWords, [], 'Words to remove. A bare name removes it with any value.'),
      },
      check(args, context) {
        if (args.present.length + args.absent.length === 0) throw new PinchError("give 'present' or 'absent'");
        return planBootFile(context, args, 'cmdline.txt', (lines) => withWords(lines, args.present, args.absent));
      },
    }),
  ],
  functions: [
    defineFunction({
      name: 'raspi.temperature',
      doc: "The processor's temperature in degrees Celsius.",
      params: {},
      run() {
        const [thousandths] = readLines('/sys/class/thermal/thermal_zone0/temp');
        if (thousandths === undefined) throw new PinchError('this device has no temperature sensor');
        return float(Number(thousandths) / 1000);
      },
    }),
    defineFunction({
      name: 'raspi.throttled',
      doc: 'Whether low voltage or heat slows the processor now, and whether it has since the boot.',
      params: {},
      run: throttling,
    }),
  ],
};

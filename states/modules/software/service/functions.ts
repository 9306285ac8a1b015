import type { Context } from '../../../context.ts';
import { defineFunction, type FunctionDeclaration } from '../../../declare.ts';
import { defaulted, flag, optional, required, text } from '../../../params.ts';
import { runOrFail } from '../../../system/command.ts';
import { globMatch } from '../../../text/glob.ts';
import type { Value } from '../../../values/value.ts';
import { noBlock, unmaskParams, unmaskSteps } from './states.ts';
import { control, expectUnit, isMasked, reloadDaemon, setMask, type Unit, unitOf } from './systemd.ts';

const name = required(text, 'The unit; `.service` may be left out.');
const maskParams = { name, runtime: defaulted(flag, false, 'Means a mask that lasts until the next boot.') };

function action(verb: string, doc: string): FunctionDeclaration {
  return defineFunction({
    name: `service.${verb.replace('-', '_')}`,
    doc,
    params: { name, no_block: noBlock, ...unmaskParams },
    run(args, context): true {
      for (const step of unmaskSteps(args)) step.run();
      control(verb, unitOf(context, args.name).id, args.no_block ? ['--no-block'] : []);
      return true;
    },
  });
}

function question(fun: string, doc: string, answer: (unit: Unit) => boolean): FunctionDeclaration {
  return defineFunction({
    name: fun,
    doc,
    params: { name },
    run: (args, context) => answer(unitOf(context, args.name)),
  });
}

function masking(fun: string, doc: string, masked: boolean): FunctionDeclaration {
  return defineFunction({
    name: fun,
    doc,
    params: maskParams,
    run(args): true {
      setMask(args.name, masked, args.runtime);
      return true;
    },
  });
}

function listUnits(...query: string[]): string[] {
  const lines = runOrFail(['systemctl', '--no-legend', '--no-pager', '--plain', '--full', ...query]).match(/^\S+/gm);
  return (lines ?? []).map((unit) => unit.replace(/\.service$/, '')).sort();
}

function listing(fun: string, doc: string, ...query: string[]): FunctionDeclaration {
  return defineFunction({ name: fun, doc, params: {}, run: () => listUnits(...query) });
}

function status(context: Context, pattern: string): Value {
  if (!/[*?[]/.test(pattern)) return unitOf(context, pattern).running;
  const names = listUnits('list-unit-files').filter((unit) => globMatch(pattern, unit) && !/@(\.\w+)?$|^-/.test(unit));
  for (const each of names) expectUnit(context, each);
  return new Map(names.map((each) => [each, unitOf(context, each).running]));
}

export const serviceFunctions: readonly FunctionDeclaration[] = [
  action('start', 'Starts a unit.'),
  action('stop', 'Stops a unit.'),
  action('restart', 'Restarts a unit.'),
  action('reload', 'Has a unit reload its configuration.'),
  action('force-reload', 'Reloads a unit, or restarts it if it cannot reload.'),
  action('enable', 'Has a unit start at boot.'),
  action('disable', 'Keeps a unit from starting at boot.'),
  question('service.available', 'Whether a unit exists.', ({ exists }) => exists),
  question('service.missing', 'Whether a unit does not exist.', ({ exists }) => !exists),
  question('service.enabled', 'Whether a unit is enabled, or needs no enabling.', ({ boot }) => boot !== 'disabled'),
  question('service.disabled', 'The opposite of `service.enabled`.', ({ boot }) => boot === 'disabled'),
  masking('service.mask', 'Keeps a unit from being started at all.', true),
  masking('service.unmask', 'Lifts a mask.', false),
  listing('service.get_all', 'All units that have a file.', 'list-unit-files'),
  listing('service.get_enabled', 'The units that are enabled.', 'list-unit-files', '--state=enabled'),
  listing('service.get_disabled', 'The units that are disabled.', 'list-unit-files', '--state=disabled'),
  listing('service.get_running', 'The units that are running.', 'list-units', '--state=running'),
  defineFunction({
    name: 'service.status',
    doc: 'Whether a unit is running. A pattern gives a mapping.',
    params: { name, sig: optional(text, 'Has no effect: systemd knows the processes.') },
    run: (args, context) => status(context, args.name),
  }),
  defineFunction({
    name: 'service.masked',
    doc: 'Whether a unit is masked.',
    params: maskParams,
    run: (args) => isMasked(args.name, args.runtime),
  }),
  defineFunction({
    name: 'service.systemctl_reload',
    doc: 'Has systemd read its unit files again.',
    params: {},
    run(): true {
      reloadDaemon();
      return true;
    },
  }),
];

import type { Context } from '../../../context.ts';
import { defineState, type Outcome, type Plan, type StateDeclaration } from '../../../declare.ts';
import { PinchError } from '../../../errors.ts';
import { type ArgsOf, defaulted, flag, type Kind, oneOf, optional, required, seconds, text } from '../../../params.ts';
import { sleep } from '../../../system/sleep.ts';
import { type Dict, dict } from '../../../values/value.ts';
import { refused } from '../kinds.ts';
import { control, expectUnit, isMasked, lastLogLines, setMask, type Unit, unitOf } from './systemd.ts';

/** Salt reads this switch's text too, so that a quoted `'False'` is false. */
const onOrOff: Kind<boolean> = {
  name: flag.name,
  read: (value) => (typeof value === 'string' ? /^(true|[1-9]\d*)$/i.test(value) : flag.read(value)),
};

const name = required(text, 'The unit; `.service` may be left out.');

export const unmaskParams = {
  unmask: defaulted(flag, false, 'Lifts a mask first.'),
  unmask_runtime: defaulted(flag, false, 'Lifts a mask that lasts until the next boot first.'),
};

export const noBlock = defaulted(flag, false, 'Does not wait for the unit to start or stop.');

const commonParams = {
  name,
  enable: optional(onOrOff, 'Whether it starts at boot; by default that stays as it is.'),
  enabled: refused('enabled', "the argument is called 'enable'"),
  init_delay: optional(seconds, 'How long to wait after a start or stop before looking whether it worked.'),
  no_block: noBlock,
  sig: optional(text, 'Has no effect: systemd knows the processes.'),
  provider: optional(oneOf('systemd', 'systemd_service', 'service'), 'Has no effect: only systemd is supported.'),
};

const runningParams = {
  ...commonParams,
  ...unmaskParams,
  reload: defaulted(flag, false, 'Reloads instead of restarting when a watched state changes.'),
  force: defaulted(flag, false, 'With `reload`, restarts a unit that cannot reload.'),
  full_restart: optional(flag, 'Has no effect with systemd.'),
};

interface Step {
  /** Such as `started`. */
  readonly done: string;
  run(): void;
}

function planSteps(name: string, steps: readonly Step[], settled: string, value = true): Plan {
  if (steps.length === 0) return { comment: `The service ${name} ${settled}` };
  const done = steps.map((step) => step.done).join(' and ');
  const changes: Dict = new Map([[name, value]]);
  return {
    comment: `The service ${name} would be ${done}`,
    changes,
    apply(): Outcome {
      for (const [index, step] of steps.entries()) {
        try {
          step.run();
        } catch (error) {
          if (index === 0 || !(error instanceof PinchError)) throw error;
          return { result: false, comment: error.message, changes };
        }
      }
      return { comment: `The service ${name} was ${done}` };
    },
  };
}

export function unmaskSteps(args: ArgsOf<typeof unmaskParams> & { readonly name: string }): Step[] {
  const kinds = [...(args.unmask ? [false] : []), ...(args.unmask_runtime ? [true] : [])];
  return kinds
    .filter((runtime) => isMasked(args.name, runtime))
    .map((runtime) => ({ done: 'unmasked', run: () => setMask(args.name, false, runtime) }));
}

function bootSteps(unit: Unit, enable: boolean | undefined): Step[] {
  if (enable === undefined || unit.boot !== (enable ? 'disabled' : 'enabled')) return [];
  const verb = enable ? 'enable' : 'disable';
  return [{ done: `${verb}d`, run: () => control(verb, unit.id) }];
}

const DONE = {
  start: 'started',
  stop: 'stopped',
  restart: 'restarted',
  reload: 'reloaded',
  'force-reload': 'reloaded or restarted',
};

function runStep(verb: keyof typeof DONE, unit: Unit, args: ArgsOf<typeof commonParams>, context: Context): Step {
  return {
    done: DONE[verb],
    run(): void {
      control(verb, unit.id, args.no_block ? ['--no-block'] : []);
      if (args.init_delay) sleep(args.init_delay);
      if (args.no_block || unitOf(context, unit.id).running === (verb !== 'stop')) return;
      const state = verb === 'stop' ? 'running again' : 'not running';
      throw new PinchError(`The service ${args.name} was ${DONE[verb]}, but is ${state}${lastLogLines(unit.id)}`);
    },
  };
}

/** In a dry run, an earlier state may be about to install it. */
function planMissing(name: string, done: string, context: Context): Plan {
  const failure = { result: false, comment: `The service ${name} does not exist` };
  if (!context.test) return failure;
  return {
    comment: `${failure.comment}; if this run creates it, it would be ${done}`,
    changes: new Map(),
    apply: () => failure,
  };
}

function planRunning(args: ArgsOf<typeof runningParams>, context: Context, watchFired: boolean): Plan {
  const unit = unitOf(context, args.name);
  if (!unit.exists) return planMissing(args.name, 'started', context);
  const steps = [...unmaskSteps(args), ...bootSteps(unit, args.enable)];
  const reload = args.force ? 'force-reload' : 'reload';
  // A restart also ends the wait of a unit that is between two attempts to start.
  if (!unit.running) steps.push(runStep(watchFired && !unit.stopped ? 'restart' : 'start', unit, args, context));
  else if (watchFired) steps.push(runStep(args.reload ? reload : 'restart', unit, args, context));
  // Merely enabling a running service does not make it read its changed files.
  return { ...planSteps(args.name, steps, 'is already running'), stillReacts: unit.running };
}

function planDead(args: ArgsOf<typeof commonParams>, context: Context): Plan {
  const unit = unitOf(context, args.name);
  const stop = unit.stopped ? [] : [runStep('stop', unit, args, context)];
  const boot = unit.exists ? bootSteps(unit, args.enable) : [];
  return planSteps(
    args.name,
    [...stop, ...boot],
    unit.exists ? 'is already stopped' : 'does not exist',
    boot.length > 0,
  );
}

function maskState(name: string, masked: boolean, doc: string): StateDeclaration {
  return defineState({
    name,
    doc,
    params: {
      name: commonParams.name,
      runtime: defaulted(flag, false, 'Means a mask that lasts until the next boot.'),
    },
    check({ name: unit, runtime }): Plan {
      const done = masked ? 'masked' : 'unmasked';
      if (isMasked(unit, runtime) === masked) return { comment: `The service ${unit} is already ${done}` };
      return {
        comment: `The service ${unit} would be ${done}`,
        changes: new Map([[runtime ? 'runtime masked' : 'masked', dict({ old: !masked, new: masked })]]),
        apply(): Outcome {
          setMask(unit, masked, runtime);
          return { comment: `The service ${unit} was ${done}` };
        },
      };
    },
  });
}

function announce(args: { readonly name: string }, context: Context): void {
  expectUnit(context, args.name);
}

const FIXED = 'has no [Install] section, so it can be neither enabled nor disabled';

export const serviceStates: readonly StateDeclaration[] = [
  defineState({
    name: 'service.running',
    doc: 'A unit is running. It is restarted or reloaded when a watched state changes.',
    params: runningParams,
    announce,
    check: (args, context) => planRunning(args, context, false),
    onWatch: (args, context) => planRunning(args, context, true),
  }),
  defineState({
    name: 'service.dead',
    doc: 'A unit is stopped, or does not exist.',
    params: commonParams,
    announce,
    check: planDead,
    onWatch: planDead,
  }),
  defineState({
    name: 'service.enabled',
    doc: 'A unit starts at boot.',
    params: { name, ...unmaskParams },
    announce,
    check(args, context): Plan {
      const unit = unitOf(context, args.name);
      if (!unit.exists) return planMissing(args.name, 'enabled', context);
      const steps = [...unmaskSteps(args), ...bootSteps(unit, true)];
      return planSteps(args.name, steps, unit.boot === 'fixed' ? FIXED : 'is already enabled');
    },
  }),
  defineState({
    name: 'service.disabled',
    doc: 'A unit does not start at boot, or does not exist.',
    params: { name },
    announce,
    check(args, context): Plan {
      const unit = unitOf(context, args.name);
      return planSteps(args.name, bootSteps(unit, false), unit.boot === 'fixed' ? FIXED : 'is already disabled');
    },
  }),
  maskState('service.masked', true, 'A unit cannot be started. It is not stopped.'),
  maskState('service.unmasked', false, 'A unit is not masked.'),
];

// Who may ask for what. `handleRequest` passes every request through here, and runs what comes out.
import type { ApiRequest } from '../../protocol/api.ts';
import { PinchError } from '../../states/errors.ts';
import { parseArguments } from '../../states/formats/arguments.ts';
import { compileTarget } from '../../states/match/target.ts';
import { globMatch } from '../../states/text/glob.ts';
import { unpack, unpackDict } from '../../states/values/pack.ts';
import { str } from '../../states/values/print.ts';
import { type Dict, isDict, type Value } from '../../states/values/value.ts';
import type { MasterFunction } from '../api/declare.ts';
import { approvedGrains, shownGrains } from '../devices/grains.ts';
import { refuseCostlyTarget } from '../jobs/targets.ts';
import type { Master } from '../master.ts';
import type { Target } from '../store/jobs.ts';
import { type Caller, isOperator, mayReach } from './caller.ts';

type Parts = Pick<Master, 'config' | 'store'>;

export class NotPermitted extends PinchError {
  constructor({ name }: Caller, what: string) {
    super(`permission denied: the login '${name}' may not ${what}`);
  }
}

/** The state functions that run only what is in the tree, with the arguments that keep it so. */
const TREE_FUNCTIONS: ReadonlyMap<string, readonly string[]> = new Map([
  ['state.apply', ['mods']],
  ['state.test', ['mods']],
  ['state.sls', ['mods']],
  ['state.sls_id', ['id_', 'mods']],
  ['state.highstate', ['test']],
  ['state.reapply', ['test']],
]);
const SWITCHES = ['test', 'queue'];
const SLS_NAMES = /^[\w*][\w.,*/ -]*$/;
/** With any function, these bring in a template or another tree. */
const REDIRECTIONS = ['pillar', 'pillar_enc', 'pillarenv', 'saltenv', 'template', 'localconfig'];

/** A glob such as `state.*` does not cover `state.single` and the like, which run what the caller writes. */
export function mayRun(caller: Caller, fun: string): boolean {
  const { functions = [] } = caller;
  if (isOperator(caller)) return true;
  if (fun.startsWith('state.') && !TREE_FUNCTIONS.has(fun)) return functions.includes(fun);
  return functions.some((pattern) => globMatch(pattern, fun));
}

/** Returns the target, narrowed to what the caller may reach. */
export function permitJob(master: Parts, caller: Caller, request: ApiRequest, target: Target): Target {
  const { fun, arg = [], kwarg = {}, health_check: [check, ...words] = [] } = request;
  permitDeviceCall(caller, fun, arg.map(unpack), unpackDict(kwarg));
  if (check !== undefined) {
    const { positional, keywords } = parseArguments(words);
    permitDeviceCall(caller, check, positional, keywords);
  }
  const permitted = permitTarget(master, caller, target, unpackDict(kwarg).has('pillar'));
  if (permitted === target || permitted.expression.length > 0) return permitted;
  throw new PinchError(`no accepted device that the login '${caller.name}' may reach matches '${target.expression}'`);
}

/** Whether the caller may call a function of the master at all. Its targets may still rule out some arguments. */
export function mayCall(caller: Caller, declaration: MasterFunction): boolean {
  const { scoped, params } = declaration;
  return isGranted(caller, declaration) && (!caller.targets || scoped || 'tgt' in params || 'id' in params);
}

function isGranted(caller: Caller, { name, readOnly, only }: MasterFunction): boolean {
  if (only === 'local') return caller.role === 'local';
  return isOperator(caller) || readOnly || (only !== 'operator' && !!caller.functions?.includes(name));
}

/** Returns the arguments, with a target among them narrowed to what the caller may reach. */
export function permitMasterCall<Args extends Readonly<Record<string, unknown>>>(
  master: Parts,
  caller: Caller,
  declaration: MasterFunction,
  args: Args,
): Args {
  const { name, only, scoped, params } = declaration;
  if (caller.role === 'local') return args;
  if (only === 'local') throw new NotPermitted(caller, `call ${name}, which is for pinch-run on the master alone`);
  if (!isGranted(caller, declaration)) throw new NotPermitted(caller, `call ${name}`);
  if ('tgt' in params && args.tgt !== undefined) {
    const { tgt, tgt_type = 'glob' } = args as { tgt?: Value; tgt_type?: string };
    const asked = Array.isArray(tgt)
      ? { expression: tgt.map(str), type: 'list' }
      : { expression: str(tgt ?? ''), type: tgt_type };
    const { expression, type } = permitTarget(master, caller, asked);
    return { ...args, tgt: expression, tgt_type: type };
  }
  if (!caller.targets || scoped) return args;
  const device = typeof args.id === 'string' ? master.store.devices.byId(args.id) : undefined;
  if (device && mayReach(caller, device.id)) return args;
  throw new NotPermitted(caller, `call ${name} beyond its targets (${caller.targets.join(', ')})`);
}

function permitDeviceCall(caller: Caller, fun: string, positional: readonly Value[], keywords: Dict): void {
  if (isOperator(caller)) return;
  if (!mayRun(caller, fun)) throw new NotPermitted(caller, `run ${fun}`);
  const names = TREE_FUNCTIONS.get(fun);
  const given = [...positional.map((value, index) => [names?.[index] ?? 'further', value] as const), ...keywords];
  for (const [key, value] of given) {
    const name = str(key);
    const isPlain = SWITCHES.includes(name)
      ? typeof value === 'boolean'
      : names?.includes(name) && [value].flat().every((each) => !isDict(each) && SLS_NAMES.test(str(each)));
    if (names ? !isPlain : REDIRECTIONS.includes(name))
      throw new NotPermitted(caller, `give ${fun} this '${name}' argument`);
  }
}

/** A list of IDs reaches no device that comes to match later, and was found without pillar or hidden grains. */
function permitTarget({ store, config }: Parts, caller: Caller, target: Target, approvedOnly = false): Target {
  if (!caller.targets && (isOperator(caller) || target.type === 'glob' || target.type === 'list')) return target;
  refuseCostlyTarget(target);
  const matches = compileTarget(target.expression, target.type, { nodegroups: config.settings.nodegroups });
  const isMatch = ({ id, key }: { id: string; key: string }): boolean =>
    matches({
      id,
      get grains(): Dict {
        const stored = store.devices.grains(key);
        const shown = shownGrains(id, stored);
        return approvedOnly ? approvedGrains(id, stored, shown, config.settings.trusted_grains) : shown;
      },
      get pillar(): Dict {
        throw new NotPermitted(caller, 'pick devices by their pillar');
      },
    });
  const devices = store.devices.accepted().filter((device) => mayReach(caller, device.id) && isMatch(device));
  return { expression: devices.map(({ id }) => id), type: 'list' };
}

// Which accepted devices a target means. It works from the store, so also for devices that are away.

import type { Snapshot } from '../../sources/publish.ts';
import { PinchError } from '../../states/errors.ts';
import { compileTarget } from '../../states/match/target.ts';
import { didYouMean } from '../../states/suggest.ts';
import { unpackDict } from '../../states/values/pack.ts';
import type { Dict } from '../../states/values/value.ts';
import { approvedGrains, reportedGrains } from '../devices/grains.ts';
import type { Master } from '../master.ts';
import type { Device } from '../store/devices.ts';
import type { Target } from '../store/jobs.ts';

type Parts = Pick<Master, 'config' | 'store' | 'sources'>;

export interface TargetOptions {
  /** Where pillar comes from. By default, the current sources. */
  readonly snapshot?: Snapshot;
  /** Look at this device alone. */
  readonly only?: Device;
  /** For a job that carries pillar, which no device may draw to itself by its own grains. */
  readonly approvedOnly?: boolean;
  /** Matching on pillar would let a device guess at the pillar of others. */
  readonly askedByDevice?: boolean;
}

/** Does the slow part first, so that the caller can select and act with nothing happening in between. */
export async function prepareTarget(
  master: Parts,
  target: Target,
  options: TargetOptions = {},
): Promise<() => Device[]> {
  const { store, config, sources } = master;
  if (options.askedByDevice) refuseCostlyTarget(target);
  const matches = compileTarget(target.expression, target.type, { nodegroups: config.settings.nodegroups });
  const pillars = new Map<string, Dict>();
  const lackingPillar: Device[] = [];

  const isMatch = (device: Device): boolean => {
    let grains: Dict | undefined;
    let lacksPillar = false;
    const matched = matches({
      id: device.id,
      get grains(): Dict {
        grains ??= grainsOf(master, device, options);
        return grains;
      },
      get pillar(): Dict {
        const pillar = pillars.get(device.key);
        if (!pillar && !lacksPillar) lackingPillar.push(device);
        lacksPillar = !pillar;
        return pillar ?? new Map();
      },
    });
    // Missing pillar is not empty pillar, or `not I@…` would match.
    return matched && !lacksPillar;
  };
  const select = (): Device[] => (options.only ? [options.only] : store.devices.accepted()).filter(isMatch);

  if (!/^(?:pillar|compound|nodegroup)/.test(target.type)) return select;
  select();
  if (lackingPillar.length === 0) return select;
  if (options.askedByDevice) throw new PinchError('a device cannot pick other devices by their pillar');
  const snapshot = options.snapshot ?? (await sources.snapshot());
  await Promise.all(
    lackingPillar.map(async (device) => {
      const compiled = await sources.compile(snapshot, device);
      if ('inputs' in compiled) pillars.set(device.key, unpackDict(compiled.inputs.pillar));
    }),
  );
  return select;
}

/** A pattern is worth publishing for devices still to come; a plain name that matches nothing is a typing error. */
export function mayMatchLater({ expression, type }: Target): boolean {
  const text = String(expression);
  return type === 'glob' ? /[*?[]/.test(text) && !otherReading(text) : type !== 'list';
}

export function noMatch({ store }: Parts, { expression, type }: Target, approvedOnly = false): PinchError {
  const text = String(expression);
  const remark = approvedOnly ? ' (a job that carries pillar is matched on approved grains only)' : '';
  const ids = store.devices.accepted().map(({ id }) => id);
  const hint = type === 'glob' ? otherReading(text) || didYouMean(text, ids) : remark;
  return new PinchError(`no accepted device matches the target '${text}'${hint}`);
}

/** No ID holds these characters. */
function otherReading(glob: string): string {
  const literal = glob.replace(/\[[^[\]]*\]/g, '');
  if (/[@ ]/.test(literal)) return ' (a compound target needs -C)';
  if (literal.includes(':')) return ' (a grain needs -G, and a pillar value -I)';
  return literal.includes(',') ? ' (a list needs -L)' : '';
}

/** A regular expression can take any time, and this runs on the master's main thread. */
export function refuseCostlyTarget({ expression, type }: Target): void {
  const text = String(expression);
  const isRegex = type.includes('pcre') || (type === 'compound' && /[EP].?@/.test(text));
  const repeats = text.match(/[*+?{]/g)?.length ?? 0;
  if (text.length > 10_000 || (isRegex && (repeats > 3 || /\)[*+{]/.test(text) || text.split('|').length > 16))) {
    throw new PinchError('a regular expression here may have three repeats, none of them on a group');
  }
}

function grainsOf({ store, config }: Parts, { key, id }: Device, { approvedOnly }: TargetOptions): Dict {
  const stored = store.devices.grains(key);
  const reported = reportedGrains(id, stored);
  return approvedOnly ? approvedGrains(id, stored, reported, config.settings.trusted_grains) : reported;
}

// What a rollback will do, and what it cannot. It names pillar keys, and no pillar value.
import { equals } from '../../states/values/compare.ts';
import { merge } from '../../states/values/merge.ts';
import { unpack, unpackDict } from '../../states/values/pack.ts';
import { str } from '../../states/values/print.ts';
import { type Dict, dict, isDict, truthy, type Value } from '../../states/values/value.ts';
import type { Master } from '../master.ts';
import type { Device } from '../store/devices.ts';
import type { Publication } from '../store/publications.ts';
import { hasStarted, type Step } from './rollback.ts';

type Parts = Pick<Master, 'store' | 'sources' | 'desired' | 'pillarValues'>;

/** A rollback is urgent, and each device takes two compilations. */
const MOST_EXAMINED = 200;
const ACTS_ONCE = /^(?:cmd|module)_\|-/;

export interface RollbackReport {
  /** Device IDs, by the publication that they return to. */
  readonly returning: ReadonlyMap<number, string[]>;
  readonly withdrawn: string[];
  readonly stranded: string[];
  readonly pillarKeys: string[];
  readonly notUndone: string[];
  /** Devices that are not covered by the last two. */
  readonly unexamined: number;
}

export async function reportRollback(
  master: Parts,
  publication: Publication,
  steps: readonly Step[],
): Promise<RollbackReport> {
  const returning = new Map<number, string[]>();
  const [withdrawn, stranded]: [string[], string[]] = [[], []];
  const [pillarKeys, notUndone] = [new Set<string>(), new Set<string>()];
  let unexamined = 0;
  for (const { device, earlier } of steps) {
    if (!hasStarted(master, publication.id, device)) withdrawn.push(device.id);
    else if (!earlier) stranded.push(device.id);
    else {
      const ids = returning.get(earlier.id) ?? [];
      returning.set(earlier.id, ids);
      const isSampled = ids.push(device.id) <= MOST_EXAMINED;
      const [from, to] = isSampled
        ? await Promise.all([publication, earlier].map((each) => pillarOf(master, each, device)))
        : [];
      const left = isSampled ? leftBehind(master, device, publication, earlier) : undefined;
      for (const key of from && to ? differingKeys(from, to) : []) pillarKeys.add(key);
      for (const state of left ?? []) notUndone.add(state);
      if (!from || !to || !left) unexamined += 1;
    }
  }
  return { returning, withdrawn, stranded, pillarKeys: [...pillarKeys].sort(), notUndone: [...notUndone], unexamined };
}

export function reportAsDict({
  returning,
  withdrawn,
  stranded,
  pillarKeys,
  notUndone,
  unexamined,
}: RollbackReport): Dict {
  return dict({
    returning: new Map(returning),
    withdrawn,
    no_earlier_publication: stranded,
    pillar_keys: pillarKeys,
    not_undone: notUndone,
    unexamined,
  });
}

export function reportAsText({
  returning,
  withdrawn,
  stranded,
  pillarKeys,
  notUndone,
  unexamined,
}: RollbackReport): string {
  const unlessEmpty = (title: string, items: readonly string[]): string[] =>
    items.length === 0 ? [] : [`${title} (${items.length}): ${items.join(', ')}`];
  return [
    ...[...returning].flatMap(([id, devices]) => unlessEmpty(`Back to publication ${id}`, devices)),
    ...unlessEmpty('Withdrawn before it started', withdrawn),
    ...unlessEmpty('Left as they are, with no earlier publication', stranded),
    ...unlessEmpty('Pillar keys that go back', pillarKeys),
    'A rollback cannot undo what commands did, nor what the earlier states do not manage.',
    ...unlessEmpty('Changes that stay', notUndone),
    ...(unexamined > 0 ? [`These lists do not cover ${unexamined} of the devices.`] : []),
  ].join('\n');
}

async function pillarOf(
  { sources, desired }: Parts,
  publication: Publication,
  device: Device,
): Promise<Dict | undefined> {
  const compiled = await sources.compile(publication.spec.snapshot, desired.asReleased(device, publication));
  if (!('inputs' in compiled)) return undefined;
  const given = unpackDict(publication.spec.kwarg).get('pillar');
  const pillar = unpackDict(compiled.inputs.pillar);
  return isDict(given) ? merge(pillar, given) : pillar;
}

function differingKeys(one: Dict, other: Dict): string[] {
  return [...new Set([...one.keys(), ...other.keys()])].flatMap((key) => {
    const [a, b] = [one.get(key), other.get(key)];
    if (isDict(a) && isDict(b)) return differingKeys(a, b).map((inner) => `${str(key)}:${inner}`);
    return a !== undefined && b !== undefined && equals(a, b) ? [] : [str(key)];
  });
}

/** The states that changed something, and that are commands or have no counterpart in the earlier run. */
function leftBehind(
  master: Parts,
  device: Device,
  publication: Publication,
  earlier: Publication,
): string[] | undefined {
  const ran = statesOf(master, device, publication);
  const managed = statesOf(master, device, earlier) ?? new Map();
  if (!ran) return undefined;
  return [...ran].flatMap(([tag, state]) => {
    if (!isDict(state) || !truthy(state.get('changes')) || (managed.has(tag) && !ACTS_ONCE.test(str(tag)))) return [];
    const parts = str(tag).split('_|-');
    return [`${parts[0]}.${parts.at(-1)} ${master.pillarValues.maskText(str(state.get('__id__') ?? ''))}`];
  });
}

/** From the device's first run of a publication, if history still has it. */
function statesOf({ store }: Parts, { key }: Device, { id }: Publication): Dict | undefined {
  const run = store.jobs.run(store.publications.releaseTo(id, key)?.startedBy ?? '', key);
  if (run?.state !== 'done') return undefined;
  const returned: Value = unpack(store.jobs.returned(run));
  return isDict(returned) ? returned : new Map();
}

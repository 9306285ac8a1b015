// What a rename would change on each device, for the operator to see before confirming.
import { messageOf } from '../../states/errors.ts';
import { equals } from '../../states/values/compare.ts';
import { unpackDict } from '../../states/values/pack.ts';
import { type Dict, dict, isDict, type Value } from '../../states/values/value.ts';
import type { Master } from '../master.ts';
import type { Device } from '../store/devices.ts';
import type { Publication } from '../store/publications.ts';
import type { Rename } from './names.ts';

type Parts = Pick<Master, 'sources' | 'desired'>;

interface Outlook {
  readonly publication?: Publication;
  readonly states: readonly string[];
  readonly pillar: Dict;
  readonly problem?: string;
}

export async function previewRenames(master: Parts, renames: readonly Rename[]): Promise<Dict> {
  const warnings = new Set<string>();
  const taken = new Map<number, Publication>();
  const preview = async ({ device, to }: Rename): Promise<Dict> => {
    const [before, after] = await Promise.all([outlook(master, device), outlook(master, { ...device, id: to })]);
    if (after.publication) taken.set(after.publication.id, after.publication);
    if (after.problem) warnings.add(`${to}: ${after.problem}`);
    return dict({
      from: device.id,
      to,
      states_added: after.states.filter((sls) => !before.states.includes(sls)),
      states_removed: before.states.filter((sls) => !after.states.includes(sls)),
      pillar_changed: changedKeys(before.pillar, after.pillar, ''),
    });
  };
  const previews = await Promise.all(renames.map(preview));
  return dict({ renames: previews, warnings: [...warnings, ...(await outdated(master, [...taken.values()]))] });
}

async function outlook({ sources, desired }: Parts, device: Device): Promise<Outlook> {
  const publication = device.status === 'accepted' ? await desired.select(device) : undefined;
  const nothing = { publication, states: [], pillar: new Map() };
  if (!publication) return nothing;
  const { snapshot } = publication.spec;
  const compiled = await sources.compile(snapshot, device);
  if ('held' in compiled) return { ...nothing, problem: `it would be held: ${compiled.held}` };
  const pillar = unpackDict(compiled.inputs.pillar);
  try {
    const assignments = await sources.call('explainTop', snapshot, sources.factsOf(device));
    return { publication, pillar, states: assignments.map(({ sls }) => sls) };
  } catch (error) {
    return { ...nothing, pillar, problem: `its states cannot be foreseen: ${messageOf(error)}` };
  }
}

function changedKeys(before: Value | undefined, after: Value | undefined, path: string): string[] {
  if (!isDict(before) || !isDict(after)) {
    return before !== undefined && after !== undefined && equals(before, after) ? [] : [path];
  }
  const keys = [...new Set([...before.keys(), ...after.keys()])];
  return keys.flatMap((key) => changedKeys(before.get(key), after.get(key), path ? `${path}:${key}` : String(key)));
}

async function outdated({ sources }: Parts, publications: readonly Publication[]): Promise<string[]> {
  if (publications.length === 0) return [];
  try {
    const now = await sources.snapshot();
    return publications
      .filter(({ spec }) => spec.snapshot.states !== now.states || spec.snapshot.pillar !== now.pillar)
      .map(({ id }) => `the sources have changed since publication ${id}, which is what the new name takes`);
  } catch (error) {
    return [`the sources cannot be compared with the publication: ${messageOf(error)}`];
  }
}

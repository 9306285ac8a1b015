// What a rename would change on each device, for the operator to see before confirming.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Snapshot } from '../../sources/publish.ts';
import { messageOf } from '../../states/errors.ts';
import { equals } from '../../states/values/compare.ts';
import { unpackDict } from '../../states/values/pack.ts';
import { type Dict, dict, isDict, type Value } from '../../states/values/value.ts';
import type { Master } from '../master.ts';
import type { Device } from '../store/devices.ts';
import type { Publication } from '../store/publications.ts';
import type { Rename } from './names.ts';

type Parts = Pick<Master, 'sources' | 'desired'>;

const AT_ONCE = 20;

interface Outlook {
  readonly publication?: Publication;
  readonly states: readonly string[];
  readonly pillar: Dict;
  readonly problem?: string;
}

/** It gives what it has after `timeout` seconds, and leaves little work behind to hold up the rename itself. */
export async function previewRenames(master: Parts, renames: readonly Rename[], timeout: number): Promise<Dict> {
  const warnings = new Set<string>();
  const taken = new Map<number, Publication>();
  const previews = renames.map(({ device, to }) => dict({ from: device.id, to }));
  const deadline = performance.now() + timeout * 1000;
  let done = 0;
  let current: Snapshot | string | undefined;

  const preview = async ({ device, to }: Rename, index: number): Promise<void> => {
    const [before, after] = await Promise.all([outlook(master, device), outlook(master, { ...device, id: to })]);
    if (after.publication) taken.set(after.publication.id, after.publication);
    if (after.problem) warnings.add(`${to}: ${after.problem}`);
    previews[index] = dict({
      from: device.id,
      to,
      states_added: after.states.filter((sls) => !before.states.includes(sls)),
      states_removed: before.states.filter((sls) => !after.states.includes(sls)),
      pillar_changed: changedKeys(before.pillar, after.pillar, ''),
    });
    done += 1;
  };
  const work = async (): Promise<void> => {
    for (let start = 0; start < renames.length && performance.now() < deadline; start += AT_ONCE) {
      await Promise.all(renames.slice(start, start + AT_ONCE).map((each, offset) => preview(each, start + offset)));
      if (taken.size > 0) current ??= await master.sources.call('snapshot', timeout / 2).catch(messageOf);
    }
  };
  await Promise.race([work(), sleep(timeout * 1000, undefined, { ref: false })]);
  if (done < renames.length) warnings.add(`there was time to preview ${done} of ${renames.length} renames`);
  return dict({ renames: [...previews], warnings: [...warnings, ...outdated([...taken.values()], current)] });
}

async function outlook({ sources, desired }: Parts, device: Device): Promise<Outlook> {
  const publication = await desired.select(device);
  const subject = publication ? desired.asReleased(device, publication) : device;
  const nothing = { publication, states: [], pillar: new Map() };
  if (!publication || device.status !== 'accepted') return nothing;
  const { snapshot } = publication.spec;
  const compiled = await sources.compile(snapshot, subject);
  if ('held' in compiled) return { ...nothing, problem: `it would be held: ${compiled.held}` };
  const pillar = unpackDict(compiled.inputs.pillar);
  try {
    const assignments = await sources.call('explainTop', snapshot, sources.factsOf(subject));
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

/** `current` is a snapshot of the sources, or why there is none. */
function outdated(publications: readonly Publication[], current: Snapshot | string = 'it takes too long'): string[] {
  if (publications.length === 0) return [];
  if (typeof current === 'string') return [`the sources cannot be compared with the publication: ${current}`];
  return publications
    .filter(({ spec }) => spec.snapshot.states !== current.states || spec.snapshot.pillar !== current.pillar)
    .map(({ id }) => `the sources have changed since publication ${id}, which is what the new name takes`);
}

// What the master works out for each device from a snapshot: its pillar, its assigned states and its environment.

import { PinchError } from '../states/errors.ts';
import { readObject, snapshotFiles } from '../states/files/snapshot.ts';
import { parseRoot } from '../states/files/tree.ts';
import { type Assignment, explainTop, PINNED_BY_MASTER } from '../states/top/assign.ts';
import { equals } from '../states/values/compare.ts';
import { str } from '../states/values/print.ts';
import { type Dict, deepCopy, isDict, type Key, type Value } from '../states/values/value.ts';
import { PillarCompiler, type PillarRequest } from './pillar/compile.ts';
import { explain } from './pillar/explain.ts';
import { masterFunctions } from './pillar/functions.ts';
import { pillarHost, Renderer, SILENT } from './pillar/renderer.ts';
import type { Compiled } from './pillar/tree.ts';
import { EVERYTHING, type Read, SIZE } from './pillar/watched.ts';
import { readPillarPlan } from './plan.ts';
import type { Snapshot, Stores } from './publish.ts';
import { pillarOf } from './reclass/inventory.ts';
import type { ReclassOptions } from './reclass/options.ts';
import { readSourceSettings } from './settings.ts';
import { WAITING_FOR_INVENTORY } from './waiting.ts';

const MOST_GRAINS_NAMED = 5;

export interface Device {
  readonly id: string;
  /** Every grain that pillar may see. */
  readonly approved: Dict;
  readonly reported: Dict;
  /** From the device's own config. */
  readonly saltenv?: string;
  readonly pillarenv?: string;
  /** From `env.pin`. */
  readonly pin?: string;
}

export type Compilation =
  | {
      readonly status: 'ready';
      /** Parts of it are shared between devices, and must not be changed. */
      readonly pillar: Dict;
      readonly assignedStates: Dict;
      readonly saltenv?: string;
      readonly waiting?: string;
    }
  | { readonly status: 'held'; readonly reason: string };

type Ready = Extract<Compilation, { status: 'ready' }>;

export interface Compiler {
  compile(device: Device): Compilation;
  /** Throws if the device's pillar cannot be compiled. */
  explainPillar(device: Device, key: string): Value;
  /** Throws if the device is held. */
  explainTop(device: Device): Assignment[];
  /** Applications by environment and node. */
  reclassTop(): Value;
  reclassPillar(node: string): Value;
}

export function openCompiler(opts: Dict, stores: Stores, snapshot: Pick<Snapshot, 'states' | 'pillar'>): Compiler {
  const settings = readSourceSettings(opts);
  const plan = readPillarPlan(settings);
  // Templates have no use for the logins of git remotes.
  const visibleOpts = new Map([...opts].filter(([key]) => !/^(gitfs_|git_pillar_|ext_pillar$)/.test(str(key))));
  const host = pillarHost(stores.workDir);
  const renderer = new Renderer(() => masterFunctions('pillar'), host);
  const pillars = new PillarCompiler(settings, plan, snapshotFiles(stores.pillar, snapshot.pillar), renderer);
  const environments = parseRoot(readObject(stores.states, snapshot.states));
  const stateFiles = snapshotFiles(stores.states, snapshot.states);

  /** A branch that serves under another name, as `master` does, can be named either way. */
  function environment(name: string, namedBy: string): string {
    const found = environments.find((each) => each.name === name) ?? environments.find(({ ref }) => ref === name);
    if (found) return found.name;
    throw new PinchError(
      `${namedBy} names the environment '${name}', which this publication does not have; was its branch deleted?`,
    );
  }

  function saltenvOf({ pin, saltenv }: Device): string | undefined {
    if (pin !== undefined) return environment(pin, "the device's pin (undo it with pinch-run env.unpin)");
    return saltenv === undefined ? undefined : environment(saltenv, "'saltenv' in the device's config");
  }

  function pillarRequest(device: Device, onGrainRead: (read: Read) => void): PillarRequest {
    const { id, pin, approved: grains } = device;
    // Top files print it, so it must not be able to add YAML of its own.
    if (device.pillarenv !== undefined && !/^[\w./+-]{1,200}$/.test(device.pillarenv)) {
      throw new PinchError("the device's 'pillarenv' is not a name: use letters, digits and . / + - _");
    }
    const choose = (saltenv: string | undefined): PillarRequest => {
      const pillarenv = device.pillarenv ?? (settings.pillarenv_from_saltenv ? saltenv : settings.pillarenv);
      const own = deepCopy(visibleOpts).set('id', id).set('minion_id', id);
      own.set('saltenv', saltenv ?? null).set('pillarenv', pillarenv ?? null);
      return { id, grains, opts: own, saltenv, pillarenv, pin, onGrainRead, withoutNode: true };
    };
    // A pin moves pillar only where there is pillar of that name.
    const pinned = pin === undefined ? undefined : choose(pin);
    const request = pinned && pillars.absence(pinned) === undefined ? pinned : choose(device.saltenv);
    const absence = pillars.absence(request);
    if (absence !== undefined) throw new PinchError(absence);
    return request;
  }

  /** An unapproved grain comes first among the reasons, since it may be the cause of an error. */
  function pillarOfDevice(device: Device): Compiled {
    const reads = new Set<Read>();
    let compiled: Compiled;
    try {
      compiled = pillars.compile(pillarRequest(device, (read) => reads.add(read)));
    } catch (error) {
      requireApproval(device, reads);
      throw error instanceof PinchError ? new PinchError(`pillar: ${error.message}`) : error;
    }
    requireApproval(device, reads);
    return compiled;
  }

  function assignedStatesOf(id: string, saltenv: string | undefined): Dict {
    if (!plan.tops || !pillars.inventory(plan.tops).has(id)) return new Map();
    const node = pillars.node(plan.tops, id);
    const isMoot = node.environment === 'base' && node.applications.length === 0;
    return new Map([
      [saltenv ?? (isMoot ? 'base' : environment(node.environment, "the device's node file")), node.applications],
    ]);
  }

  /** Reads the state top file as the device would. `onNeedsDevice` hears of each call that only the device can answer. */
  function readTop({ id, reported, pin }: Device, ready: Ready, onNeedsDevice?: () => void): Assignment[] {
    const { pillar, assignedStates, saltenv } = ready;
    return explainTop({
      opts: deepCopy(visibleOpts)
        .set('id', id)
        .set(PINNED_BY_MASTER, pin !== undefined)
        .set('saltenv', saltenv ?? null),
      grains: deepCopy(reported).set('id', id),
      pillar: deepCopy(pillar),
      saltenv: saltenv ?? 'base',
      test: true,
      files: stateFiles,
      registry: masterFunctions('state top', onNeedsDevice),
      host: { ...host, assignedStates },
      log: SILENT,
      job: { retcode: 0, memo: new Map() },
    });
  }

  /** If the top file calls what only the device can answer, the device must find out. */
  function topGivesStates(device: Device, ready: Ready): boolean {
    let needsDevice = false;
    try {
      const assignments = readTop(device, ready, () => {
        needsDevice = true;
      });
      return assignments.length > 0 || needsDevice;
    } catch (error) {
      if (error instanceof PinchError) return needsDevice;
      throw error;
    }
  }

  function compileOrThrow(device: Device): Compilation {
    const saltenv = saltenvOf(device);
    const pillar = pillarOfDevice(device).data;
    const ready = { status: 'ready', pillar, assignedStates: assignedStatesOf(device.id, saltenv), saltenv } as const;
    const lacking = plan.inventories.find((options) => !pillars.inventory(options).has(device.id));
    if (!lacking) return ready;
    if (topGivesStates(device, ready)) return { ...ready, waiting: WAITING_FOR_INVENTORY };
    return { status: 'held', reason: `${WAITING_FOR_INVENTORY}: there is no ${device.id}.yml in ${lacking.nodes_uri}` };
  }

  function configured(options: ReclassOptions | undefined): ReclassOptions {
    if (!options) throw new PinchError("no inventory is configured; set 'inventory' in the master's config");
    return options;
  }

  return {
    compile(device) {
      try {
        return compileOrThrow(device);
      } catch (error) {
        if (error instanceof PinchError) return { status: 'held', reason: error.message };
        // A template that exhausts the stack or the longest string must not stop the other devices.
        if (error instanceof RangeError) return { status: 'held', reason: `pillar: ${error.message}` };
        throw error;
      }
    },
    explainPillar: (device, key) => explain(pillarOfDevice(device), key),
    explainTop(device) {
      const compiled = compileOrThrow(device);
      if (compiled.status === 'held') throw new PinchError(compiled.reason);
      return readTop(device, compiled);
    },
    reclassTop() {
      const inventory = pillars.inventory(configured(plan.inventories[0]));
      const top: Dict = new Map();
      for (const name of inventory.names()) {
        const { environment: saltenv, applications } = inventory.node(name);
        const nodes = top.get(saltenv);
        top.set(saltenv, (isDict(nodes) ? nodes : new Map()).set(name, applications));
      }
      return top;
    },
    reclassPillar: (name) => pillarOf(name, pillars.node(configured(plan.inventories.at(-1)), name)),
  };
}

function requireApproval({ id, approved, reported }: Device, reads: ReadonlySet<Read>): void {
  const read = reads.has(EVERYTHING)
    ? [...reported.keys()]
    : [...reads].filter((key): key is Key => key !== SIZE && key !== EVERYTHING);
  // The ID is the master's to give, and a renamed device reports its old one for a while.
  const unapproved = read.filter((key) => {
    const [said, known] = [reported.get(key), approved.get(key)];
    return key !== 'id' && said !== undefined && (known === undefined || !equals(said, known));
  });
  if (unapproved.length === 0) return;
  // The names come from the device.
  const names = unapproved.slice(0, MOST_GRAINS_NAMED).map((key) =>
    str(key)
      .slice(0, 64)
      .replace(/[^\w.:-]/g, '?'),
  );
  const listed = names.map((name) => `'${name}'`).join(', ') + (unapproved.length > names.length ? ' and more' : '');
  throw new PinchError(
    `pillar reads the grain${names.length > 1 ? 's' : ''} ${listed}, and what the device reports is not approved; ` +
      `approve it with 'pinch-run grains.approve ${id} ${names[0]}', or list it under 'trusted_grains' in the master's config`,
  );
}

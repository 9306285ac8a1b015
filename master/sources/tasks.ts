// What the master's worker does: all that reads sources or renders templates. Arguments and results are JSON.
import { join } from 'node:path';
import { LIMITS } from '../../protocol/limits.ts';
import type { Inputs } from '../../protocol/messages.ts';
import { excessOf } from '../../protocol/parse.ts';
import { type Compiler, openCompiler, type Device as Subject } from '../../sources/device.ts';
import { type Snapshot, type Stores, takeSnapshot } from '../../sources/publish.ts';
import { bindCall } from '../../states/call.ts';
import type { DataPaths } from '../../states/config/paths.ts';
import { PinchError } from '../../states/errors.ts';
import { sha256 } from '../../states/files/hash.ts';
import { ObjectFolder } from '../../states/files/objects.ts';
import { objectsOf, readObject, snapshotFiles } from '../../states/files/snapshot.ts';
import { parseRoot } from '../../states/files/tree.ts';
import { createRegistry } from '../../states/registry.ts';
import { stateSettings } from '../../states/settings.ts';
import { type Assignment, PINNED_BY_MASTER } from '../../states/top/assign.ts';
import { equals } from '../../states/values/compare.ts';
import { type Json, pack, unpack, unpackDict } from '../../states/values/pack.ts';
import type { Dict } from '../../states/values/value.ts';
import { readBuild } from '../devices/build.ts';
import { approvedGrains, reportedGrains } from '../devices/grains.ts';
import type { Device, StoredGrains } from '../store/devices.ts';
import { objectFolders } from './folders.ts';

const REMEMBERED_COMPILERS = 4;
/** Settings of the state language that are each machine's own affair. */
const NOT_FOR_DEVICES = ['test', 'gpg_keydir', 'mine_functions'];

export interface WorkerSetup {
  readonly opts: Json;
  readonly paths: DataPaths;
  readonly trustedGrains: readonly string[];
}

export type DeviceFacts = Pick<Device, 'id' | 'saltenv' | 'pillarenv' | 'pin'> & StoredGrains;

/** `basis` and `digest` are hashes of what it was compiled from, and of what came out. */
export type Compiled = { readonly basis: string; readonly digest: string } & (
  | { readonly inputs: Inputs; readonly waiting?: string }
  | { readonly held: string }
);

export class Tasks {
  private readonly opts: Dict;
  private readonly stores: Stores;
  private readonly deviceOptions: Dict;
  private readonly compilers = new Map<string, Compiler>();

  constructor(private readonly setup: WorkerSetup) {
    const folders = objectFolders(setup.paths);
    this.opts = unpackDict(setup.opts);
    this.deviceOptions = changedStateSettings(this.opts);
    this.stores = {
      states: new ObjectFolder(folders.states),
      pillar: new ObjectFolder(folders.pillar),
      workDir: join(setup.paths.cache, 'sources'),
    };
  }

  /** `gitTimeout` stands in for the setting. */
  snapshot(gitTimeout?: number): Snapshot {
    return takeSnapshot(gitTimeout ? new Map(this.opts).set('git_timeout', gitTimeout) : this.opts, this.stores);
  }

  compile(snapshot: Snapshot, facts: DeviceFacts): Compiled {
    const subject = this.subject(facts);
    const result = this.compiler(snapshot).compile(subject);
    const held = result.status === 'held' ? result.reason : undefined;
    const basis = sha256(JSON.stringify([pack(subject.approved), facts.saltenv, facts.pillarenv, facts.pin, held]));
    if (result.status === 'held') return { basis, digest: sha256(`${facts.id} ${held}`), held: result.reason };
    const inputs: Inputs = {
      id: facts.id,
      states: snapshot.states,
      pillar: pack(result.pillar),
      assignedStates: pack(result.assignedStates),
      saltenv: result.saltenv,
      options: pack(facts.pin === null ? this.deviceOptions : new Map(this.deviceOptions).set(PINNED_BY_MASTER, true)),
    };
    const excess = excessOf(inputs, LIMITS.pillar);
    if (excess) throw new PinchError(`it is ${excess}`);
    return { basis, digest: sha256(JSON.stringify(inputs)), inputs, waiting: result.waiting };
  }

  explainPillar(snapshot: Snapshot, facts: DeviceFacts, key: string): Json {
    return pack(this.compiler(snapshot).explainPillar(this.subject(facts), key));
  }

  explainTop(snapshot: Snapshot, facts: DeviceFacts): Assignment[] {
    return this.compiler(snapshot).explainTop(this.subject(facts));
  }

  reclassTop(snapshot: Snapshot): Json {
    return pack(this.compiler(snapshot).reclassTop());
  }

  reclassPillar(snapshot: Snapshot, node: string): Json {
    return pack(this.compiler(snapshot).reclassPillar(node));
  }

  environments({ states }: Snapshot): { readonly name: string; readonly ref?: string }[] {
    return parseRoot(readObject(this.stores.states, states)).map(({ name, ref }) => ({ name, ref }));
  }

  builtInFunctions(): string[] {
    return [...createRegistry().functions.keys()];
  }

  /** Throws what a device would, if a built-in function does not take these arguments. */
  checkArguments(fun: string, arg: Json[], kwarg: Json): void {
    const declaration = createRegistry().functions.get(fun);
    if (declaration) bindCall(declaration, arg.map(unpack), unpackDict(kwarg));
  }

  hasCustomFunctions({ states }: Snapshot): boolean {
    const files = snapshotFiles(this.stores.states, states);
    return files.environments().some((saltenv) => files.list(saltenv, '_modules').files.length > 0);
  }

  /** Returns how many objects went. If a snapshot cannot be read whole, nothing in its folder does. */
  prune(kept: readonly Snapshot[]): number {
    // A device may be fetching these.
    const build = readBuild().map(({ content }) => sha256(content));
    let removed = 0;
    for (const side of ['states', 'pillar'] as const) {
      const objects = this.stores[side];
      const unused = new Set(objects.hashes().filter((hash) => !build.includes(hash)));
      for (const root of new Set(kept.map((snapshot) => snapshot[side]))) {
        for (const { hash } of objectsOf(objects, root)) unused.delete(hash);
      }
      for (const hash of unused) objects.remove(hash);
      removed += unused.size;
    }
    return removed;
  }

  private subject(facts: DeviceFacts): Subject {
    const { id, saltenv, pillarenv, pin } = facts;
    const reported = reportedGrains(id, facts);
    const approved = approvedGrains(id, facts, reported, this.setup.trustedGrains);
    return {
      id,
      approved,
      reported,
      saltenv: saltenv ?? undefined,
      pillarenv: pillarenv ?? undefined,
      pin: pin ?? undefined,
    };
  }

  private compiler(snapshot: Snapshot): Compiler {
    const name = `${snapshot.states} ${snapshot.pillar}`;
    const compiler = this.compilers.get(name) ?? openCompiler(this.opts, this.stores, snapshot);
    this.compilers.delete(name);
    const [oldest] = this.compilers.set(name, compiler).keys();
    if (oldest && this.compilers.size > REMEMBERED_COMPILERS) this.compilers.delete(oldest);
    return compiler;
  }
}

/** A default of the master's must not override what a device's own config says. */
function changedStateSettings(opts: Dict): Dict {
  const changed: Dict = new Map();
  for (const [name, { fallback = null }] of Object.entries(stateSettings)) {
    const value = opts.get(name) ?? null;
    if (!NOT_FOR_DEVICES.includes(name) && !equals(value, fallback)) changed.set(name, value);
  }
  return changed;
}

// What the state language needs from its caller.
import type { Chunk } from './compile/chunks.ts';
import type { FunctionDeclaration, StateDeclaration } from './declare.ts';
import type { FileServer } from './files/file-server.ts';
import type { Dict, Value } from './values/value.ts';

export type Log = Readonly<Record<'debug' | 'info' | 'warn' | 'error', (message: string) => void>>;

export interface Registry {
  readonly functions: Map<string, FunctionDeclaration>;
  readonly states: Map<string, StateDeclaration>;
  /** Called before a Jinja filter looks at the machine. The master throws here. */
  beforeSystemFilter?(name: string): void;
}

export type RegistryTable = 'functions' | 'states';

/** Follows a real run, so that it can be undone however it ends. */
export interface RunObserver {
  beforeRun(chunks: readonly Chunk[]): void;
  /** Called when a state is about to make its changes. */
  beforeApply(chunk: Chunk): void;
}

/** What only a running minion can do. */
export interface MinionServices {
  storeMine(data: Dict): void;
  upgrade(seconds: number): Value;
  openWindow(seconds: number): void;
  status(): Value;
}

/** The program around a run: a minion's worker, `pinch-call --local`, or the master compiling pillar. */
export interface Host {
  /** A private folder that lasts between runs. */
  readonly cacheDir: string;
  /** States by environment that an inventory assigns, beside the top file. */
  readonly assignedStates: Dict;
  /** Pillar compiled from another pillar environment. */
  pillarFrom(pillarenv: string): Dict;
  /** Loads custom and fetched grains afresh into `context.grains`, and lists changed modules and failed sources. */
  syncGrains(context: Context): string[];
  /** Stores top-level grains for later runs; `undefined` removes one. */
  storeGrain(key: string, value: Value | undefined): void;
  /** What the matching devices last reported for a mine function, by ID. */
  mine(target: string, targetType: string, name: string): Dict;
  /** Asks the master for another name, where there is a master. Returns why not, if it is refused. */
  askForName?(name: string): string | undefined;
  /** Reboots once the result is safe. Throws if that could loop. A host that leaves it to the user says so. */
  requestReboot(reason: string): string | undefined;
  /** Called before a path is written, replaced or removed, so that the change can be undone. */
  beforeChange(path: string): void;
  readonly observer?: RunObserver;
  readonly minion?: MinionServices;
}

export interface Context {
  /** The configuration, with `id`. */
  readonly opts: Dict;
  readonly grains: Dict;
  readonly pillar: Dict;
  /** The environment that `salt://` means here. */
  readonly saltenv: string;
  /** True in a dry run. */
  readonly test: boolean;
  readonly files: FileServer;
  readonly registry: Registry;
  readonly host: Host;
  readonly log: Log;
  /** Lasts for one job. `fun` is what was called; `retcode` is its exit code; `memo` holds what it need read only once. */
  readonly job: { fun?: string; retcode: number; readonly memo: Map<string, unknown> };
}

export function memoize<T>(context: Context, key: string, compute: () => T): T {
  const { memo } = context.job;
  if (!memo.has(key)) memo.set(key, compute());
  return memo.get(key) as T;
}

// A device's pillar from all sources: `pillar_roots`, git pillar and the inventory.
import type { FileServer } from '../../states/files/file-server.ts';
import { type Layer, layeredFiles } from '../../states/files/layers.ts';
import type { Dict } from '../../states/values/value.ts';
import { remembered } from '../cache.ts';
import { gitPillarTree, MAIN_BRANCH } from '../git/environments.ts';
import type { PillarRemote } from '../git/remotes.ts';
import { DYNAMIC_PILLAR, LISTED_PILLAR, type PillarPlan } from '../plan.ts';
import { Inventory, type InventoryNode, pillarOf } from '../reclass/inventory.ts';
import type { ReclassOptions } from '../reclass/options.ts';
import { ANY_ENVIRONMENT } from '../roots.ts';
import type { SourceSettings } from '../settings.ts';
import { decryptPillar } from './decrypt.ts';
import { tolerating } from './messages.ts';
import type { Renderer, Subject } from './renderer.ts';
import { type Compiled, mergeCompiled, NO_PILLAR, PillarTree } from './tree.ts';

export interface PillarRequest extends Omit<Subject, 'pillar'> {
  readonly saltenv?: string;
  readonly pillarenv?: string;
  /** A branch that takes the place of git pillar's own, where a remote has it. */
  readonly pin?: string;
  /** Passes over an inventory that has no node for the device. */
  readonly withoutNode?: boolean;
}

/** The branch that one git pillar remote serves to a device. */
interface Served {
  readonly remote: PillarRemote;
  readonly tree: string;
  readonly branch: string;
  readonly env: string;
  /** The sections of its top file that may stand for `env`. */
  readonly aliases: readonly string[];
}

export class PillarCompiler {
  private readonly treeNames: ReadonlySet<string>;
  private readonly listed: readonly string[];
  private readonly pillarTrees = new Map<string, PillarTree>();
  private readonly inventories = new Map<ReclassOptions, Inventory>();
  private readonly equalInventories = new Map<string, Inventory>();
  /** A device's node is wanted for its states and for its pillar, one after the other. */
  private lastNode?: { readonly inventory: Inventory; readonly id: string; readonly node: InventoryNode };

  /** `trees` serves the trees of the plan under their names. */
  constructor(
    private readonly settings: SourceSettings,
    readonly plan: PillarPlan,
    private readonly trees: FileServer,
    private readonly renderer: Renderer,
  ) {
    this.treeNames = new Set(trees.environments());
    this.listed = [...this.treeNames].flatMap((name) =>
      name.startsWith(LISTED_PILLAR) ? name.slice(LISTED_PILLAR.length) : [],
    );
  }

  inventory(options: ReclassOptions): Inventory {
    return remembered(this.inventories, options, () =>
      remembered(this.equalInventories, JSON.stringify(options), () => new Inventory(this.trees, options)),
    );
  }

  node(options: ReclassOptions, id: string): InventoryNode {
    const inventory = this.inventory(options);
    if (this.lastNode?.inventory !== inventory || this.lastNode.id !== id) {
      this.lastNode = { inventory, id, node: inventory.node(id) };
    }
    return this.lastNode.node;
  }

  /** Parts of the result are shared between devices, and must not be changed. */
  compile(request: PillarRequest): Compiled {
    const { data, contributions } = this.merged(request);
    return { data: decryptPillar(data, this.settings, request.opts), contributions };
  }

  private merged(request: PillarRequest): Compiled {
    const { settings } = this;
    const subject = { ...request, pillar: NO_PILLAR.data };
    const withExternal = (start: Compiled): Compiled =>
      this.plan.external.reduce((sofar, source) => {
        const next =
          'git' in source
            ? this.fromGit(source.git, request, subject)
            : tolerating(request.onError, NO_PILLAR, () => this.fromInventory(source.reclass, request, sofar.data));
        return mergeCompiled(settings, [sofar, next]);
      }, start);
    if (!settings.ext_pillar_first) return withExternal(this.fromRoots(request, subject));
    const external = withExternal(NO_PILLAR);
    return mergeCompiled(settings, [external, this.fromRoots(request, subject, external.data)]);
  }

  /** Why the request would find no pillar where it asks for some. Salt gives empty pillar then. */
  absence(request: PillarRequest): string | undefined {
    // Where all pillar roots follow the environment, `saltenv` is as binding as `pillarenv`.
    const followsSaltenv = this.listed.length === 0 && this.settings.pillar_roots.has(ANY_ENVIRONMENT);
    const { pillarenv = followsSaltenv ? request.saltenv : undefined } = request;
    const served = this.plan.remotes.map((remote) => this.served(remote, request));
    const gone = served.find(({ tree, env }) => !this.treeNames.has(tree) && (pillarenv ?? env) === env);
    if (gone)
      return `the git pillar remote ${gone.remote.label} has no branch or tag '${gone.branch}' in this publication`;
    if (pillarenv === undefined || pillarenv === 'base' || this.rootsOf(pillarenv) !== undefined) return undefined;
    return served.some(({ env }) => env === pillarenv) ? undefined : `there is no pillar environment '${pillarenv}'`;
  }

  private rootsOf(env: string): string | undefined {
    const names = [LISTED_PILLAR + env, DYNAMIC_PILLAR + env, DYNAMIC_PILLAR + ANY_ENVIRONMENT];
    return names.find((name) => this.treeNames.has(name));
  }

  private tree(label: string, environments: readonly [string, readonly string[]][]): PillarTree {
    return remembered(this.pillarTrees, JSON.stringify([label, environments]), () => {
      const layers = environments.map(([env, names]): [string, Layer[]] => [
        env,
        names.map((saltenv) => ({ files: this.trees, saltenv })),
      ]);
      return new PillarTree(label, layeredFiles(new Map(layers)), this.renderer, this.settings);
    });
  }

  private fromRoots({ saltenv = 'base', pillarenv }: PillarRequest, subject: Subject, known?: Dict): Compiled {
    const environments = [...new Set(['base', ...this.listed, pillarenv ?? saltenv])].flatMap(
      (env): [string, string[]][] => {
        const name = this.listed.includes(env) || env === (pillarenv ?? saltenv) ? this.rootsOf(env) : undefined;
        return name === undefined ? [] : [[env, [name]]];
      },
    );
    const all = this.settings.pillar_source_merging_strategy === 'none' ? [saltenv] : environments.map(([env]) => env);
    const selection = pillarenv === undefined ? { tops: all } : { tops: [pillarenv], sections: [pillarenv] };
    return this.tree('pillar', environments).compile(subject, selection, known);
  }

  private served(remote: PillarRemote, { saltenv, pillarenv, pin }: PillarRequest): Served {
    const has = (branch: string): boolean => this.treeNames.has(gitPillarTree(remote, branch));
    const isDynamic = remote.branch === ANY_ENVIRONMENT;
    const wanted = isDynamic ? (pillarenv ?? saltenv ?? 'base') : remote.branch;
    const env = remote.env ?? (wanted === remote.base ? 'base' : wanted);
    let branch = isDynamic ? (remote.allSaltenvs ?? (wanted === 'base' ? remote.base : wanted)) : wanted;
    if (branch === 'master' && !has(branch)) branch = MAIN_BRANCH;
    if (!has(branch)) branch = remote.fallback ?? branch;
    const isPinned = pin !== undefined && has(pin);
    if (isPinned) branch = pin;
    const tree = gitPillarTree(remote, branch);
    const isMain =
      !has('master') &&
      has(branch) &&
      this.trees.commit(tree) === this.trees.commit(gitPillarTree(remote, MAIN_BRANCH));
    const aliases = isPinned ? [pin, env, 'base'] : isMain && env === branch ? [env, 'base'] : [env];
    return { remote, tree, branch, env, aliases };
  }

  private fromGit(remotes: readonly PillarRemote[], request: PillarRequest, subject: Subject): Compiled {
    const { pillarenv } = request;
    const all = remotes.map((remote) => this.served(remote, request)).filter(({ tree }) => this.treeNames.has(tree));
    const parts = all
      // A mounted remote has no top file of its own: the others name its files.
      .filter(({ remote, env }) => remote.mountpoint === '' && (pillarenv ?? env) === env)
      .map(({ remote, tree, branch, env, aliases }) => {
        const neighbours = this.settings.git_pillar_includes ? all.filter((other) => other.env === env) : [];
        const names = [...new Set([tree, ...neighbours.map((other) => other.tree)])];
        const pillarTree = this.tree(
          `git pillar (${branch} of ${remote.label})`,
          aliases.map((alias) => [alias, names]),
        );
        const isConfined = pillarenv !== undefined || aliases.length > 1;
        return pillarTree.compile(subject, { tops: [env], sections: isConfined ? aliases : undefined });
      });
    return mergeCompiled(this.settings, parts);
  }

  private fromInventory(options: ReclassOptions, { id, withoutNode }: PillarRequest, sofar: Dict): Compiled {
    const inventory = this.inventory(options);
    if (withoutNode && !inventory.has(id)) return NO_PILLAR;
    const node = options.propagate_pillar_data_to_reclass ? inventory.node(id, sofar) : this.node(options, id);
    const data = pillarOf(id, node);
    return { data, contributions: [{ source: 'the inventory', data, entities: node.entities }] };
  }
}

// git.latest: a checkout that follows a remote revision.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Context } from '../../../context.ts';
import { defineState, type Outcome, type Plan } from '../../../declare.ts';
import { PinchError } from '../../../errors.ts';
import { type ArgsOf, defaulted, flag, integer, type Kind, optional, required, text } from '../../../params.ts';
import { namesIn, remove } from '../../../system/entries.ts';
import { inspect, resolveLinks } from '../../../system/paths.ts';
import { type Dict, dict, truthy } from '../../../values/value.ts';
import { absolutePath, matching } from '../kinds.ts';
import { accessParams, Git, isInTree, redact } from './client.ts';

const refName = matching('the name of a branch, tag or commit', /^[^\s-]\S*$/);

const resetPolicy: Kind<boolean | 'remote-changes'> = {
  name: 'true, false or remote-changes',
  read: (value) => (value === 'remote-changes' ? value : typeof value === 'string' ? undefined : truthy(value)),
};

const params = {
  name: required(text, 'The URL of the repository.'),
  rev: defaulted(refName, 'HEAD', 'The remote branch, tag or commit.'),
  target: required(absolutePath, 'The folder of the checkout.'),
  branch: optional(refName, 'The local branch. Without it, the current one is moved.'),
  ...accessParams,
  update_head: defaulted(flag, true, 'False fetches, but leaves the checkout where it is.'),
  force_checkout: defaulted(flag, false, 'Discards uncommitted changes in order to switch to `branch`.'),
  force_clone: defaulted(flag, false, 'Empties a target that holds other files.'),
  force_fetch: defaulted(flag, false, 'Accepts a remote branch whose history was rewritten.'),
  force_reset: defaulted(resetPolicy, false, 'Discards local work: always, or only when the remote has changed.'),
  submodules: defaulted(flag, false, 'Updates submodules too.'),
  bare: defaulted(flag, false, 'Keeps a bare repository.'),
  mirror: defaulted(flag, false, 'Keeps a bare mirror of every ref.'),
  remote: defaulted(refName, 'origin', 'The name of the remote.'),
  fetch_tags: defaulted(flag, true, 'Fetches every tag.'),
  sync_tags: defaulted(flag, true, 'Deletes tags that the remote does not have.'),
  depth: optional(integer, 'Clones only so many commits. `rev` must then be a branch or a tag.'),
  refspec_branch: defaulted(refName, '*', 'A glob of the branches to fetch.'),
  refspec_tag: defaulted(refName, '*', 'A glob of the tags to fetch.'),
};

type Args = ArgsOf<typeof params>;

interface Wanted {
  readonly kind: 'head' | 'branch' | 'tag' | 'commit';
  /** Only a commit that the user named may be abbreviated. */
  readonly id: string;
}

export const latest = defineState({
  name: 'git.latest',
  doc: 'Clones a repository and keeps it at a remote revision. Local work is discarded only by a `force_` argument.',
  params,
  sources: ({ identity = [] }) => identity.filter(isInTree),
  check(args, context) {
    const bare = args.bare || args.mirror;
    if (bare && args.rev !== 'HEAD') throw new PinchError("a bare repository or a mirror cannot have a 'rev'");
    const refs = new Git(context, '/', args, args.name).remoteRefs(args.name);
    const wanted = bare ? undefined : resolve(args.rev, refs);
    if (args.depth !== undefined && wanted?.kind !== 'branch' && wanted?.kind !== 'tag') {
      throw new PinchError("with 'depth', 'rev' must name a branch or a tag");
    }
    const checkout = new Checkout(context, args, refs);
    if (!existsSync(join(args.target, bare ? 'refs' : '.git'))) return checkout.planClone(wanted);
    if (bare) return checkout.planBareFetch();
    return wanted ? checkout.planUpdate(wanted) : checkout.expectEmpty();
  },
});

/** Nothing for an empty repository. */
function resolve(rev: string, refs: ReadonlyMap<string, string>): Wanted | undefined {
  if (rev === 'HEAD') {
    const id = refs.get(rev);
    if (id === undefined && refs.size > 0) throw new PinchError("the remote has no default branch: name one as 'rev'");
    return id === undefined ? undefined : { kind: 'head', id };
  }
  const branch = refs.get(`refs/heads/${rev}`);
  if (branch) return { kind: 'branch', id: branch };
  const tag = refs.get(`refs/tags/${rev}^{}`) ?? refs.get(`refs/tags/${rev}`);
  if (tag) return { kind: 'tag', id: tag };
  if (/^[\da-f]{4,64}$/i.test(rev)) return { kind: 'commit', id: rev.toLowerCase() };
  throw new PinchError(`the remote has no branch or tag '${rev}'`);
}

class Checkout {
  private readonly git: Git;

  constructor(
    private readonly context: Context,
    private readonly args: Args,
    private readonly refs: ReadonlyMap<string, string>,
  ) {
    this.git = new Git(context, args.target, args, args.name);
  }

  planClone(wanted: Wanted | undefined): Plan {
    const { name, target, rev, remote, depth, bare, mirror, force_clone } = this.args;
    const folder = resolveLinks(target);
    const found = inspect(folder);
    if (found && !found.isDirectory()) throw new PinchError(`${target} is not a directory`);
    const contents = found ? namesIn(folder) : [];
    if (contents.length > 0 && !force_clone) {
      throw new PinchError(`${target} holds files but no git repository; 'force_clone: True' would delete them`);
    }
    const changes = dict({ 'forced clone': (found && force_clone) || undefined, new: `${redact(name)} => ${target}` });
    const apply = (): Outcome => {
      for (const entry of contents) remove(this.context, join(folder, entry));
      this.context.host.beforeChange(folder);
      const options = [
        ...(mirror ? ['--mirror'] : bare ? ['--bare'] : []),
        ...(remote === 'origin' ? [] : ['--origin', remote]),
        ...(depth === undefined ? [] : [`--depth=${depth}`, `--branch=${rev}`]),
        ...(wanted && !this.refs.has('HEAD') && wanted.kind !== 'commit' ? [`--branch=${rev}`] : []),
      ];
      new Git(this.context, '/', this.args, name).run('clone', ...options, '--', name, target);
      if (wanted) {
        const id = this.requireCommit(wanted);
        if (this.args.branch !== undefined) this.git.run('checkout', '-B', this.args.branch, id);
        else this.git.run('reset', '--hard', id);
        this.finish(wanted);
      }
      const head = this.git.commit('HEAD');
      if (head) changes.set('revision', dict({ old: null, new: head }));
      return { comment: `${redact(name)} is cloned to ${target}`, changes };
    };
    return { comment: `${redact(name)} would be cloned to ${target}`, changes, apply };
  }

  expectEmpty(): Plan {
    if (this.git.commit('HEAD')) throw new PinchError(`the remote is empty, but ${this.args.target} has commits`);
    return this.upToDate();
  }

  planBareFetch(): Plan {
    const { name, mirror, force_fetch, target } = this.args;
    const local = this.git.remoteRefs(target);
    const isKept = (ref: string): boolean => ref.startsWith('refs/') && (mirror || /^refs\/(heads|tags)\//.test(ref));
    if ([...this.refs].every(([ref, id]) => !isKept(ref) || local.get(ref) === id)) return this.upToDate();
    const [old = null, head = null] = [local.get('HEAD'), this.refs.get('HEAD')];
    const refspecs = mirror ? ['+refs/*:refs/*'] : ['refs/heads/*:refs/heads/*', '+refs/tags/*:refs/tags/*'];
    return {
      comment: `${target} would be fetched`,
      changes: dict({ revision: old === head ? undefined : dict({ old, new: head }) }),
      apply: () => {
        this.git.run('fetch', ...(force_fetch ? ['--force'] : []), '--', name, ...refspecs);
        return { comment: `${target} is fetched` };
      },
    };
  }

  planUpdate(wanted: Wanted): Plan {
    const { name, target, remote, branch, force_reset, update_head } = this.args;
    const head = this.git.commit('HEAD');
    const dirty =
      head !== undefined && this.git.run('status', '--porcelain', '--untracked-files=no', '--ignore-submodules') !== '';
    const arrived = head?.startsWith(wanted.id) ?? false;
    if (arrived && dirty && force_reset !== true)
      return { comment: `${target} is up to date, with uncommitted changes` };

    const switching = branch !== undefined && branch !== this.currentBranch();
    const moving = switching || (arrived ? dirty : update_head);
    const known = this.git.commit(wanted.id);
    const forced = moving && this.mustForce(known, dirty, switching);
    const url = this.git.ask('config', `remote.${remote}.url`);
    const { added, deleted } = this.tagChanges();
    this.refuseMovedTag(wanted);
    const fetching = !known || added.length > 0 || url !== name || this.trackingRefIsStale(wanted);
    if (!moving && !fetching && deleted.length === 0 && !this.lacksFinish(wanted)) return this.upToDate();

    const changesFor = (id: string, force: boolean): Dict =>
      dict({
        new_tags: added.length > 0 ? added : undefined,
        deleted_tags: deleted.length > 0 ? deleted : undefined,
        'forced update': force || undefined,
        revision: moving && !arrived ? dict({ old: head ?? null, new: id }) : undefined,
      });
    const apply = (): Outcome => {
      if (url !== name) this.git.run('remote', url === undefined ? 'add' : 'set-url', '--', remote, name);
      if (deleted.length > 0) this.git.run('tag', '--delete', '--', ...deleted);
      if (fetching) this.fetch(wanted);
      const id = this.requireCommit(wanted);
      const force = moving && this.mustForce(id, dirty, switching);
      if (moving) this.move(id, switching, force);
      this.finish(wanted);
      return {
        comment: `${target} is ${moving ? `now at ${id.slice(0, 7)}` : 'fetched'}`,
        changes: changesFor(id, force),
      };
    };
    return { comment: `${target} would be updated`, changes: changesFor(wanted.id, forced), apply };
  }

  private upToDate(): Outcome {
    return { comment: `${this.args.target} is up to date` };
  }

  private currentBranch(): string | undefined {
    return this.git.ask('symbolic-ref', '--quiet', '--short', 'HEAD');
  }

  private requireCommit({ id }: Wanted): string {
    const commit = this.git.commit(id);
    if (commit === undefined) throw new PinchError(`the remote did not send the revision '${this.args.rev}'`);
    return commit;
  }

  /** Whether going to `id` discards local work, which it refuses unless allowed. An unfetched `id` is undefined. */
  private mustForce(id: string | undefined, dirty: boolean, switching: boolean): boolean {
    const { target, rev, branch, force_reset, force_checkout } = this.args;
    if (dirty && switching && !force_checkout) {
      throw new PinchError(`${target} has uncommitted changes; 'force_checkout: True' would discard them`);
    }
    const base = this.git.commit(switching ? `refs/heads/${branch}` : 'HEAD');
    const diverged =
      id !== undefined && base !== undefined && this.git.ask('merge-base', '--is-ancestor', base, id) === undefined;
    if (!dirty && !diverged) return false;
    if (force_reset) return true;
    const obstacle = dirty ? 'has uncommitted changes' : `cannot be fast-forwarded to ${rev}`;
    throw new PinchError(`${target} ${obstacle}; 'force_reset: True' would discard the local state`);
  }

  private tagChanges(): { added: string[]; deleted: string[] } {
    const { fetch_tags, sync_tags, refspec_tag } = this.args;
    const local = new Set(this.git.lines('tag', '--list'));
    const remote = [...this.refs.keys()].flatMap((ref) => /^refs\/tags\/([^^]+)$/.exec(ref)?.[1] ?? []);
    return {
      added: fetch_tags && refspec_tag === '*' ? remote.filter((tag) => !local.has(tag)) : [],
      deleted: sync_tags ? [...local].filter((tag) => !this.refs.has(`refs/tags/${tag}`)) : [],
    };
  }

  private refuseMovedTag({ kind, id }: Wanted): void {
    const { rev, force_reset } = this.args;
    if (kind !== 'tag' || force_reset || (this.git.commit(`refs/tags/${rev}`) ?? id) === id) return;
    throw new PinchError(`the tag '${rev}' was moved on the remote; 'force_reset: True' would follow it`);
  }

  private trackingRefIsStale({ kind, id }: Wanted): boolean {
    const { remote, rev } = this.args;
    if (kind === 'tag') return this.git.commit(`refs/tags/${rev}`) !== id;
    return kind === 'branch' && this.git.commit(`refs/remotes/${remote}/${rev}`) !== id;
  }

  private fetch({ kind }: Wanted): void {
    const { remote, rev, depth, force_fetch, fetch_tags, refspec_branch, refspec_tag } = this.args;
    const force = force_fetch || !fetch_tags ? '+' : '';
    const branches = (glob: string): string => `${force}refs/heads/${glob}:refs/remotes/${remote}/${glob}`;
    const tags = (glob: string): string => `+refs/tags/${glob}:refs/tags/${glob}`;
    const refspecs = [
      ...(kind === 'branch' ? [branches(rev)] : kind === 'tag' ? [tags(rev)] : []),
      ...(depth === undefined ? [branches(refspec_branch)] : []),
      ...(fetch_tags ? [tags(refspec_tag)] : []),
    ];
    // Without --depth, a shallow clone gets just the commits since its own, which show that it can fast-forward.
    try {
      this.git.run('fetch', '--refmap=', remote, ...refspecs);
    } catch (error) {
      if (!(error instanceof PinchError && error.message.includes('non-fast-forward'))) throw error;
      throw new PinchError(`${error.message}\n'force_fetch: True' would accept the rewritten history`);
    }
  }

  private move(id: string, switching: boolean, force: boolean): void {
    const { branch = '', force_checkout } = this.args;
    if (switching) this.git.run('checkout', ...(force_checkout ? ['--force'] : []), '-B', branch, id);
    // Unlike --hard, --keep refuses to overwrite an untracked file.
    else this.git.run('reset', force || !this.git.commit('HEAD') ? '--hard' : '--keep', id);
  }

  /** The upstream and the submodules come last, so a run that was cut short may have left them undone. */
  private lacksFinish(wanted: Wanted): boolean {
    if (this.upstreamChanges(wanted).length > 0) return true;
    return this.args.submodules && /^[-+]/m.test(this.git.run('submodule', 'status', '--recursive'));
  }

  private finish(wanted: Wanted): void {
    for (const command of this.upstreamChanges(wanted)) this.git.run(...command);
    if (this.args.submodules) this.git.run('submodule', 'update', '--init', '--recursive');
  }

  /** The local branch tracks a wanted branch, and nothing when a tag or a commit is wanted. */
  private upstreamChanges({ kind }: Wanted): string[][] {
    const { remote, rev } = this.args;
    const branch = kind === 'head' ? undefined : this.currentBranch();
    if (branch === undefined) return [];
    const upstream = this.git.ask('config', `branch.${branch}.merge`);
    if (kind !== 'branch') return upstream === undefined ? [] : [['branch', '--unset-upstream']];
    if (upstream === `refs/heads/${rev}`) return [];
    return [
      ['config', `branch.${branch}.remote`, remote],
      ['config', `branch.${branch}.merge`, `refs/heads/${rev}`],
    ];
  }
}

import { defineFunction, type FunctionDeclaration, type Module } from '../../../declare.ts';
import { type ArgsOf, defaulted, flag, listOf, optional, type Params, required, text } from '../../../params.ts';
import { splitWords } from '../../../text/shell.ts';
import { type Dict, dict, type Value } from '../../../values/value.ts';
import { absolutePath, word } from '../kinds.ts';
import { accessParams, Git, redact, user } from './client.ts';
import { latest } from './latest.ts';
import { cloned, present } from './repository.ts';

const cwd = required(absolutePath, 'The repository.');
const rev = defaulted(word, 'HEAD', 'The revision.');
const opts = defaulted(listOf(text), [], "More options for git's command.");
const remote = defaulted(flag, false, 'Means the remote branches.');

/** A function of one repository. `cwd` comes first, and the user and the credentials last. */
function inRepository<P extends Params>(
  name: string,
  doc: string,
  params: P,
  action: (git: Git, args: ArgsOf<P>) => Value,
): FunctionDeclaration {
  return defineFunction({
    name: `git.${name}`,
    doc,
    params: { cwd, ...(params as Params), user, identity: accessParams.identity },
    run: (args, context) => action(new Git(context, args.cwd, args), args as unknown as ArgsOf<P>),
  });
}

/** One text is split as a shell would; the items of a list are taken as they are. */
function options(given: readonly string[]): readonly string[] {
  return given.length === 1 ? splitWords(given[0] ?? '') : given;
}

function plainCommand(name: string, doc: string): FunctionDeclaration {
  return inRepository(name, doc, { opts }, (git, args) => git.run(name, ...options(args.opts)));
}

function remotes(git: Git, redactAuth: boolean): Dict {
  const found = new Map<string, Dict>();
  for (const line of git.lines('remote', '--verbose')) {
    const [, name = '', url = '', direction = ''] = /^(\S+)\t(.*) \((\w+)\)/.exec(line) ?? [];
    found.set(name, (found.get(name) ?? dict()).set(direction, redactAuth ? redact(url) : url));
  }
  return found;
}

const STATUS_NAMES: Readonly<Record<string, string>> = { M: 'modified', A: 'new', D: 'deleted', '??': 'untracked' };

function status(git: Git): Dict {
  const found = new Map<string, string[]>();
  for (const entry of git.run('status', '--porcelain', '--no-renames', '-z').split('\0').filter(Boolean)) {
    const code = entry.slice(0, 2).trim();
    const name = STATUS_NAMES[code] ?? code;
    if (!found.has(name)) found.set(name, []);
    found.get(name)?.push(entry.slice(3));
  }
  return found;
}

export const git: Module = {
  states: [latest, cloned, present],
  functions: [
    inRepository('current_branch', 'The branch that is checked out, or HEAD.', {}, (git) =>
      git.run('rev-parse', '--abbrev-ref', 'HEAD'),
    ),
    inRepository(
      'revision',
      'The hash of a revision.',
      { rev, short: defaulted(flag, false, 'Abbreviates it.') },
      (git, { rev, short }) => git.run('rev-parse', ...(short ? ['--short'] : []), rev),
    ),
    inRepository('rev_parse', 'Runs `git rev-parse`.', { rev: optional(word, 'The revision.'), opts }, (git, args) =>
      git.run('rev-parse', ...options(args.opts), ...(args.rev ? [args.rev] : [])),
    ),
    inRepository('describe', 'Names a revision after the nearest annotated tag.', { rev }, (git, { rev }) =>
      git.run('describe', '--always', rev),
    ),
    inRepository('list_tags', 'The tags.', {}, (git) => git.lines('tag', '--list')),
    inRepository('list_branches', 'The branches.', { remote }, (git, { remote }) =>
      git.lines('for-each-ref', '--format=%(refname:short)', remote ? 'refs/remotes/' : 'refs/heads/'),
    ),
    inRepository(
      'remotes',
      'The fetch and push URLs of each remote.',
      { redact_auth: defaulted(flag, true, 'Hides passwords in the URLs.') },
      (git, { redact_auth }) => remotes(git, redact_auth),
    ),
    inRepository('status', 'The modified, new, deleted and untracked files.', {}, status),
    inRepository(
      'checkout',
      'Runs `git checkout`.',
      { rev: optional(word, 'The revision.'), force: defaulted(flag, false, 'Discards local changes.'), opts },
      (git, args) =>
        git.run('checkout', ...(args.force ? ['--force'] : []), ...options(args.opts), ...(args.rev ? [args.rev] : [])),
    ),
    plainCommand('pull', 'Runs `git pull`.'),
    plainCommand('reset', 'Runs `git reset`.'),
    defineFunction({
      name: 'git.clone',
      doc: 'Clones a repository.',
      params: {
        cwd: required(absolutePath, 'The new checkout, or its parent if `name` is given.'),
        url: required(text, 'The URL of the repository.'),
        name: optional(text, 'The name of the new folder.'),
        opts,
        ...accessParams,
      },
      run(args, context) {
        const target = args.name === undefined ? args.cwd : `${args.cwd}/${args.name}`;
        new Git(context, '/', args, args.url).run('clone', ...options(args.opts), '--', args.url, target);
        return true;
      },
    }),
    defineFunction({
      name: 'git.remote_refs',
      doc: 'The hash of each ref of a remote repository.',
      params: {
        url: required(text, 'The URL of the repository.'),
        heads: defaulted(flag, false, 'Lists the branches only.'),
        tags: defaulted(flag, false, 'Lists the tags only.'),
        ...accessParams,
      },
      run(args, context) {
        const limits = [...(args.heads ? ['--heads'] : []), ...(args.tags ? ['--tags'] : [])];
        return new Git(context, '/', args, args.url).remoteRefs(args.url, ...limits);
      },
    }),
    defineFunction({
      name: 'git.version',
      doc: 'The version of git.',
      params: { versioninfo: defaulted(flag, false, 'Gives a list of numbers.') },
      run({ versioninfo }, context) {
        const [version = ''] = /\d+(\.\d+)*/.exec(new Git(context, '/', {}).run('--version')) ?? [];
        return versioninfo ? version.split('.').map(Number) : version;
      },
    }),
  ],
};

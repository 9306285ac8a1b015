// States that make a repository once, and leave its commits alone afterwards.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { defineState } from '../../../declare.ts';
import { PinchError } from '../../../errors.ts';
import { defaulted, flag, optional, required, text } from '../../../params.ts';
import { namesIn } from '../../../system/entries.ts';
import { resolveLinks } from '../../../system/paths.ts';
import { dict } from '../../../values/value.ts';
import { absolutePath, word } from '../kinds.ts';
import { planAction } from '../plan.ts';
import { accessParams, Git, isInTree, redact, user } from './client.ts';

export const cloned = defineState({
  name: 'git.cloned',
  doc: 'Clones a repository if it is not there, and does not update it.',
  params: {
    name: required(text, 'The URL of the repository.'),
    target: required(absolutePath, 'The folder of the checkout.'),
    branch: optional(word, 'The branch to have checked out.'),
    ...accessParams,
  },
  sources: ({ identity = [] }) => identity.filter(isInTree),
  check(args, context) {
    const { name, target, branch } = args;
    if (!existsSync(join(target, '.git'))) {
      const options = branch === undefined ? [] : [`--branch=${branch}`];
      const clone = (): string =>
        new Git(context, '/', args, name).run('clone', ...options, '--', name, resolveLinks(target));
      return planAction(target, 'cloned', dict({ new: `${redact(name)} => ${target}`, branch }), clone);
    }
    if (branch === undefined) return { comment: `${target} is already cloned` };
    const git = new Git(context, target, args, name);
    const old = git.run('rev-parse', '--abbrev-ref', 'HEAD');
    const changes = dict({ branch: dict({ old, new: branch }) });
    return planAction(target, `on ${branch}`, changes, old !== branch && (() => git.run('checkout', branch, '--')));
  },
});

export const present = defineState({
  name: 'git.present',
  doc: 'Creates an empty repository where there is none.',
  params: {
    name: required(absolutePath, 'The folder.'),
    bare: defaulted(flag, true, 'Makes it without a work tree.'),
    user,
    shared: optional(word, "git's `--shared`, such as `group`."),
    template: optional(absolutePath, "git's `--template`."),
    force: defaulted(flag, false, 'Is refused where it would delete files: use file.absent.'),
  },
  check({ name, bare, user, shared, template }, context) {
    if (existsSync(join(name, bare ? 'HEAD' : '.git'))) return { comment: `${name} is already a repository` };
    const folder = resolveLinks(name);
    if (existsSync(folder) && namesIn(folder).length > 0) {
      throw new PinchError(`${name} holds files but no repository, and git.present does not delete files`);
    }
    const options = [
      ...(bare ? ['--bare'] : []),
      ...(shared ? [`--shared=${shared.toLowerCase()}`] : []),
      ...(template ? [`--template=${template}`] : []),
    ];
    const create = (): string => new Git(context, '/', { user }).run('init', ...options, '--', folder);
    return planAction(name, 'a repository', dict({ new: name }), create);
  },
});

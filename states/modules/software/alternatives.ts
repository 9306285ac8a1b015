import { defineFunction, defineState, type Module, type Outcome, type Pending, type Plan } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { integer, required, text } from '../../params.ts';
import { run, runOrFail } from '../../system/command.ts';
import { type Dict, dict, isDict } from '../../values/value.ts';

const name = required(text, 'The group, such as `editor`.');
const path = required(text, 'The program.');
const installParams = {
  name,
  link: required(text, 'The common name, such as /usr/bin/editor.'),
  path,
  priority: required(integer, 'In automatic mode the highest wins.'),
};

interface Group {
  readonly link?: string;
  readonly automatic: boolean;
  readonly current?: string;
  /** By path. */
  readonly priorities: ReadonlyMap<string, number>;
}

/** A group that does not exist has no members. */
function groupOf(name: string): Group {
  const { stdout } = run(['update-alternatives', '--query', name]);
  const members = stdout.matchAll(/^Alternative: (.*)\nPriority: (.*)/gm);
  return {
    link: /^Link: (.*)/m.exec(stdout)?.[1],
    automatic: /^Status: auto/m.test(stdout),
    current: /^Value: (\/.*)/m.exec(stdout)?.[1],
    priorities: new Map(Array.from(members, ([, member = '', priority]) => [member, Number(priority)])),
  };
}

function update(verb: string, ...words: (string | number)[]): string {
  return runOrFail(['update-alternatives', `--${verb}`, ...words.map(String)]).trimEnd();
}

/** `work` may return changes that say more than the predicted ones. */
function pending(subject: string, done: string, changes: Dict, work: () => Dict | string): Pending {
  return {
    comment: `${subject} would be ${done}`,
    changes,
    apply(): Outcome {
      const made = work();
      return { comment: `${subject} was ${done}`, changes: isDict(made) ? made : changes };
    },
  };
}

export const alternativesModule: Module = {
  states: [
    defineState({
      name: 'alternatives.install',
      doc: 'A program is one of the alternatives in a group.',
      params: installParams,
      check({ name, link, path, priority }): Plan {
        const group = groupOf(name);
        if (group.link === link && group.priorities.get(path) === priority) {
          return { comment: `${path} is already an alternative for ${name}` };
        }
        const changes = dict({ name, link, path, priority });
        return pending(path, `registered for ${name}`, changes, () => update('install', link, name, path, priority));
      },
    }),
    defineState({
      name: 'alternatives.remove',
      doc: 'A program is not one of the alternatives in a group.',
      params: { name, path },
      check({ name, path }): Plan {
        if (!groupOf(name).priorities.has(path)) return { comment: `${path} is not an alternative for ${name}` };
        return pending(path, `removed from ${name}`, dict({ path }), () => {
          update('remove', name, path);
          return dict({ path: groupOf(name).current ?? path });
        });
      },
    }),
    defineState({
      name: 'alternatives.set',
      doc: 'A group points to one of its alternatives.',
      params: { name, path },
      check({ name, path }, context): Plan {
        const group = groupOf(name);
        if (group.current === path) return { comment: `${name} is already ${path}` };
        // In a dry run, an earlier state may be about to register it.
        if (!group.priorities.has(path) && !context.test)
          throw new PinchError(`${path} is not an alternative for ${name}`);
        return pending(name, `set to ${path}`, dict({ path }), () => update('set', name, path));
      },
    }),
    defineState({
      name: 'alternatives.auto',
      doc: 'A group follows the highest priority.',
      params: { name },
      check({ name }): Plan {
        if (groupOf(name).automatic) return { comment: `${name} is already in automatic mode` };
        return pending(name, 'put in automatic mode', dict({ result: 'auto' }), () =>
          dict({ result: update('auto', name) }),
        );
      },
    }),
  ],
  functions: [
    defineFunction({
      name: 'alternatives.show_current',
      doc: 'The program that a group points to, or False.',
      params: { name },
      run: (args) => groupOf(args.name).current ?? false,
    }),
    defineFunction({
      name: 'alternatives.show_link',
      doc: "A group's common name, or False.",
      params: { name },
      run: (args) => groupOf(args.name).link ?? false,
    }),
    defineFunction({
      name: 'alternatives.check_exists',
      doc: 'Whether a program is one of the alternatives in a group.',
      params: { name, path },
      run: (args) => groupOf(args.name).priorities.has(args.path),
    }),
    defineFunction({
      name: 'alternatives.check_installed',
      doc: 'Whether a group points to a program.',
      params: { name, path },
      run: (args) => groupOf(args.name).current === args.path,
    }),
    defineFunction({
      name: 'alternatives.display',
      doc: 'Describes a group.',
      params: { name },
      run: (args) => update('display', args.name),
    }),
    defineFunction({
      name: 'alternatives.install',
      doc: 'Adds a program to a group.',
      params: installParams,
      run: (args) => update('install', args.link, args.name, args.path, args.priority),
    }),
    defineFunction({
      name: 'alternatives.remove',
      doc: 'Takes a program out of a group.',
      params: { name, path },
      run: (args) => update('remove', args.name, args.path),
    }),
    defineFunction({
      name: 'alternatives.set',
      doc: 'Points a group to a program.',
      params: { name, path },
      run: (args) => update('set', args.name, args.path),
    }),
    defineFunction({
      name: 'alternatives.auto',
      doc: 'Has a group follow the highest priority.',
      params: { name },
      run: (args) => update('auto', args.name),
    }),
  ],
};

// The `attrs` of a managed file, such as `i` for immutable.
import type { Context } from '../../context.ts';
import type { Plan } from '../../declare.ts';
import { runOrFail } from '../../system/command.ts';
import { inspect, resolveLinks } from '../../system/paths.ts';
import { dict } from '../../values/value.ts';

const SETTABLE = /[aAcCdDijPsStTu]/g;
const LOCKS = /[ai]/g;

function lettersOf(attrs: string, among = SETTABLE): string {
  return [...new Set(attrs.match(among))].sort().join('');
}

function readAttrs(path: string): string {
  return inspect(path) ? (runOrFail(['lsattr', '-d', path]).split(' ')[0]?.replaceAll('-', '') ?? '') : '';
}

function chattr(path: string, operator: '+' | '-', letters: string): void {
  if (letters !== '') runOrFail(['chattr', operator + letters, path]);
}

/** Adds the attributes to a plan for the file. A locked file is unlocked while the plan is applied. */
export function withAttrs(context: Context, name: string, attrs: string, plan: Plan): Plan {
  const path = resolveLinks(name);
  const old = readAttrs(path);
  const differs = lettersOf(old) !== lettersOf(attrs);
  if (!differs && !('apply' in plan)) return plan;
  return {
    comment: `File ${name} would be updated`,
    changes: new Map([...(plan.changes ?? []), ...dict({ attrs: differs ? attrs : undefined })]),
    apply() {
      context.host.beforeChange(path);
      const locks = lettersOf(old, LOCKS);
      chattr(path, '-', locks);
      let changes = plan.changes;
      try {
        if ('apply' in plan) changes = plan.apply().changes ?? changes;
      } catch (error) {
        chattr(path, '+', locks);
        throw error;
      }
      chattr(path, '-', [...lettersOf(readAttrs(path))].filter((letter) => !attrs.includes(letter)).join(''));
      chattr(path, '+', lettersOf(attrs));
      const own = dict({ attrs: differs ? dict({ old, new: attrs }) : undefined });
      return { comment: `File ${name} was updated`, changes: new Map([...(changes ?? []), ...own]) };
    },
  };
}

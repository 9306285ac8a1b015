import { readFileSync, writeFileSync } from 'node:fs';
import type { Context } from '../../context.ts';
import { defineFunction, defineState, type Module, type Plan } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { anything, defaulted, required } from '../../params.ts';
import { planLines, replaceLines, words } from '../../system/lines.ts';
import { attempt, inspect } from '../../system/paths.ts';
import { str } from '../../values/print.ts';
import { dict, type Value } from '../../values/value.ts';
import { absolutePath, matching } from './kinds.ts';
import { carryOut, planAction } from './plan.ts';

/** Where dots separate, a slash stands for a dot, as in net.ipv4.conf.eth0/10.forwarding. */
function pathOf(name: string): string {
  const dotted = /^[^/]*\./.test(name);
  return `/proc/sys/${dotted ? name.replace(/[./]/g, (mark) => (mark === '.' ? '/' : '.')) : name}`;
}

function normal(value: Value): string {
  return typeof value === 'boolean' ? String(Number(value)) : words(str(value)).join(' ');
}

/** Nothing if the kernel has no such parameter. */
function read(name: string): string | undefined {
  const path = pathOf(name);
  return inspect(path) && attempt('read', path, () => readFileSync(path, 'utf8').trimEnd());
}

function assign(name: string, value: string): void {
  attempt(`set ${name} in`, pathOf(name), () => writeFileSync(pathOf(name), `${value}\n`, { flag: 'r+' }));
}

function planSetting(context: Context, name: string, given: Value, config: string): Plan {
  const value = normal(given);
  const keyOf = (line: string): string => pathOf((line.split('=')[0] ?? '').trim().replace(/^-/, ''));
  const isSetting = (line: string): boolean => keyOf(line) === pathOf(name);
  const edit = (lines: readonly string[]): readonly string[] => {
    const stored = lines.findLast(isSetting);
    if (stored !== undefined && normal(stored.slice(stored.indexOf('=') + 1)) === value) return lines;
    return replaceLines(lines, isSetting, [`${name} = ${value}`]);
  };
  const change = planLines(context, config, edit, { makedirs: true });
  const current = read(name);
  const isLive = current !== undefined && normal(current) === value;
  // The kernel goes first, so that a value that it refuses is not stored.
  const set = (): void => {
    if (current === undefined) throw new PinchError(`the kernel has no parameter ${name}`);
    if (!isLive) assign(name, value);
    change?.write();
  };
  return planAction(name, value, dict({ [name]: given }), (change !== undefined || !isLive) && set);
}

const name = required(matching('the name of a kernel parameter', /^[\w-]+([./][\w:@-]+)+$/), 'Such as vm.swappiness.');
const value = required(anything, 'The value.');
const config = defaulted(absolutePath, '/etc/sysctl.d/99-salt.conf', 'The file that sets it at boot.');

export const sysctl: Module = {
  states: [
    defineState({
      name: 'sysctl.present',
      doc: 'Sets a kernel parameter, now and at every boot.',
      params: { name, value, config },
      check: ({ name, value, config }, context) => planSetting(context, name, value, config),
    }),
  ],
  functions: [
    defineFunction({
      name: 'sysctl.get',
      doc: 'The value of a kernel parameter.',
      params: { name },
      run({ name }) {
        const found = read(name);
        if (found === undefined) throw new PinchError(`the kernel has no parameter ${name}`);
        return found;
      },
    }),
    defineFunction({
      name: 'sysctl.assign',
      doc: 'Sets a kernel parameter until the next boot.',
      params: { name, value },
      run({ name, value }) {
        assign(name, normal(value));
        return dict({ [name]: normal(value) });
      },
    }),
    defineFunction({
      name: 'sysctl.persist',
      doc: 'Sets a kernel parameter, now and at every boot.',
      params: { name, value, config },
      run: ({ name, value, config }, context) =>
        carryOut(planSetting(context, name, value, config)) ? 'Updated' : 'Already set',
    }),
  ],
};

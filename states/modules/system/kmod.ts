import { release } from 'node:os';
import { basename } from 'node:path';
import type { Context } from '../../context.ts';
import { defineFunction, defineState, type Module } from '../../declare.ts';
import { defaulted, flag, listOf, optional, readParam, required, text } from '../../params.ts';
import { runOrFail } from '../../system/command.ts';
import { planLines, readLines, words } from '../../system/lines.ts';
import { word } from './kinds.ts';
import { carryOut, planSteps, type Step } from './plan.ts';

/** Salt's file, so that the modules that it left on a device are recognised. */
const OWN_LIST = '/etc/modules-load.d/salt_managed.conf';
const BOOT_LISTS = [OWN_LIST, '/etc/modules'];

/** The kernel takes `-` and `_` for the same. */
function moduleOf(line: string): string {
  return (words(line)[0] ?? '').replaceAll('-', '_');
}

function loadedModules(): string[] {
  return readLines('/proc/modules').map(moduleOf);
}

function bootModules(): string[] {
  return BOOT_LISTS.flatMap(readLines)
    .map(moduleOf)
    .filter((name) => /^\w/.test(name));
}

function isBuiltIn(name: string): boolean {
  const paths = readLines(`/lib/modules/${release()}/modules.builtin`);
  return paths.some((path) => moduleOf(basename(path, '.ko')) === moduleOf(name));
}

function loadStep(context: Context, name: string, persist: boolean): Step | false {
  const isActive = loadedModules().includes(moduleOf(name)) || isBuiltIn(name);
  const needsListing = persist && !bootModules().includes(moduleOf(name));
  const run = (): void => {
    if (!isActive) runOrFail(['modprobe', name]);
    if (needsListing) planLines(context, OWN_LIST, (lines) => [...lines, name], { makedirs: true })?.write();
  };
  return (!isActive || needsListing) && { key: name, value: 'loaded', run };
}

function removeStep(context: Context, name: string, persist: boolean, comment: boolean): Step | false {
  const isLoaded = loadedModules().includes(moduleOf(name));
  const needsUnlisting = persist && bootModules().includes(moduleOf(name));
  const unlist = (line: string): string[] => (moduleOf(line) !== moduleOf(name) ? [line] : comment ? [`#${line}`] : []);
  // The lists go first, so that a module that is in use is at least gone after a reboot.
  const run = (): void => {
    for (const path of needsUnlisting ? BOOT_LISTS : [])
      planLines(context, path, (lines) => lines.flatMap(unlist))?.write();
    if (isLoaded) runOrFail(['modprobe', '--remove', name]);
  };
  return (isLoaded || needsUnlisting) && { key: name, value: 'removed', run };
}

const mod = required(word, 'The module.');
const persist = defaulted(flag, false, 'Changes the list of modules to load at boot too.');
const comment = defaulted(flag, true, 'Comments the line out instead of deleting it.');
const names = {
  name: required(text, 'The module.'),
  mods: optional(listOf(word), 'Several modules, in place of `name`.'),
};

function modulesOf({ name, mods }: { name: string; mods?: string[] }): string[] {
  return mods ?? [readParam('name', mod, name)];
}

export const kmod: Module = {
  states: [
    defineState({
      name: 'kmod.present',
      doc: 'Loads kernel modules. One that is built in counts as loaded.',
      params: { ...names, persist },
      check: (args, context) =>
        planSteps(
          args.name,
          'loaded',
          modulesOf(args).map((each) => loadStep(context, each, args.persist)),
        ),
    }),
    defineState({
      name: 'kmod.absent',
      doc: 'Unloads kernel modules.',
      params: { ...names, persist, comment },
      check: (args, context) =>
        planSteps(
          args.name,
          'unloaded',
          modulesOf(args).map((each) => removeStep(context, each, args.persist, args.comment)),
        ),
    }),
  ],
  functions: [
    defineFunction({
      name: 'kmod.mod_list',
      doc: 'The kernel modules that are loaded.',
      params: { only_persist: defaulted(flag, false, 'Lists those that are loaded at boot instead.') },
      run: ({ only_persist }) => [...new Set(only_persist ? bootModules() : loadedModules())].sort(),
    }),
    defineFunction({
      name: 'kmod.is_loaded',
      doc: 'Whether a kernel module is loaded.',
      params: { mod },
      run: ({ mod }) => loadedModules().includes(moduleOf(mod)),
    }),
    defineFunction({
      name: 'kmod.load',
      doc: 'Loads a kernel module, and lists it if that changed anything.',
      params: { mod, persist },
      run: ({ mod, persist }, context) =>
        carryOut(planSteps(mod, 'loaded', [loadStep(context, mod, persist)])) ? [mod] : [],
    }),
    defineFunction({
      name: 'kmod.remove',
      doc: 'Unloads a kernel module, and lists it if that changed anything.',
      params: { mod, persist, comment },
      run: ({ mod, persist, comment }, context) =>
        carryOut(planSteps(mod, 'unloaded', [removeStep(context, mod, persist, comment)])) ? [mod] : [],
    }),
  ],
};

// Users' own functions and states: JavaScript files in `_modules/` and `_states/` of the state tree.
import { type Context, memoize, type RegistryTable } from '../context.ts';
import { isReportable, PinchError } from '../errors.ts';
import { register } from '../register.ts';
import { readTemplate } from '../render/sls.ts';
import { didYouMean } from '../suggest.ts';
import { adoptModule } from './adopt.ts';
import * as api from './api.ts';
import { type Provided, scriptLoader } from './script.ts';

const FOLDERS: Readonly<Record<RegistryTable, string>> = { functions: '_modules', states: '_states' };

export interface CustomModule {
  readonly kind: RegistryTable;
  /** The file's name without its ending. */
  readonly name: string;
  readonly path: string;
  /** Why it did not load. */
  readonly fault?: PinchError;
}

function loadedModules(context: Context): Map<string, CustomModule[]> {
  return memoize(context, 'customModules', () => new Map());
}

/** Adds an environment's modules to the registry, once in a job. One that is broken leaves the others working. */
export function loadCustomModules(
  outer: Context,
  saltenv: string,
  provided: Provided = { pinch: api },
): readonly CustomModule[] {
  const known = loadedModules(outer).get(saltenv);
  if (known) return known;
  const modules: CustomModule[] = [];
  for (const kind of ['functions', 'states'] as const) {
    for (const path of outer.files.list(saltenv, FOLDERS[kind]).files) {
      // Files in subfolders, and those that start with an underscore, are only there to be required.
      const [, name] = /^[^/]+\/([^/_.][^/]*?)(?:\.(?:c?js|mjs|ts|py)|\/__init__\.py)$/.exec(path) ?? [];
      if (name !== undefined) modules.push({ kind, name, path });
    }
  }
  const loaded = modules.length === 0 ? modules : loadAll({ ...outer, saltenv }, modules, provided);
  loadedModules(outer).set(saltenv, loaded);
  return loaded;
}

function loadAll(context: Context, modules: readonly CustomModule[], provided: Provided): CustomModule[] {
  const load = scriptLoader(context, provided);
  return modules.map((module) => {
    const { path } = module;
    const file = readTemplate(context, path)?.file ?? path;
    if (!/\.c?js$/.test(path)) {
      const language = path.endsWith('.py') ? 'Python modules' : 'ES and TypeScript modules';
      return {
        ...module,
        fault: new PinchError(`Pinch does not run ${language}; write it as a CommonJS .js file`, { file }),
      };
    }
    try {
      register(context.registry, adoptModule(load(path), file));
      return module;
    } catch (error) {
      if (!isReportable(error)) throw error;
      context.log.error(error.message);
      return { ...module, fault: error };
    }
  });
}

/** The user's module that would have held this function or state, had it loaded. */
export function brokenModuleOf(context: Context, kind: RegistryTable, name: string): CustomModule | undefined {
  const modules = [...loadedModules(context).values()].flat();
  return modules.find((each) => each.fault && each.kind === kind && name.startsWith(`${each.name}.`));
}

export function explainUnknown(context: Context, kind: RegistryTable, name: string): string {
  const start = `there is no ${kind === 'states' ? 'state' : 'function'} '${name}'`;
  const fault = brokenModuleOf(context, kind, name)?.fault;
  return fault ? `${start}: ${fault.message}` : start + didYouMean(name, context.registry[kind].keys());
}

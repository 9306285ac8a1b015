import type { Registry } from './context.ts';
import { dataModules } from './modules/data/index.ts';
import { filesModules } from './modules/files/index.ts';
import { languageModules } from './modules/language/index.ts';
import { softwareModules } from './modules/software/index.ts';
import { systemModules } from './modules/system/index.ts';
import { register } from './register.ts';

/** The built-in functions and states. */
export function createRegistry(): Registry {
  const registry: Registry = { functions: new Map(), states: new Map() };
  const builtIn = [...languageModules, ...dataModules, ...filesModules, ...softwareModules, ...systemModules];
  for (const module of builtIn) register(registry, module);
  return registry;
}

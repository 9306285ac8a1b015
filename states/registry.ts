import type { Registry } from './context.ts';
import type { Module } from './declare.ts';
import { dataModules } from './modules/data/index.ts';
import { filesModules } from './modules/files/index.ts';
import { languageModules } from './modules/language/index.ts';
import { softwareModules } from './modules/software/index.ts';
import { systemModules } from './modules/system/index.ts';
import { register } from './register.ts';

/** The built-in functions and states, with the caller's own on top. */
export function createRegistry(...added: readonly Module[]): Registry {
  const registry: Registry = { functions: new Map(), states: new Map() };
  const builtIn = [...languageModules, ...dataModules, ...filesModules, ...softwareModules, ...systemModules];
  for (const module of [...builtIn, ...added]) register(registry, module);
  return registry;
}

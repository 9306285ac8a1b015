import type { Registry } from './context.ts';
import type { Module } from './declare.ts';

export function register(registry: Registry, { functions = [], states = [] }: Module): void {
  for (const each of functions)
    for (const name of [each.name, ...(each.aliases ?? [])]) registry.functions.set(name, each);
  for (const each of states) for (const name of [each.name, ...(each.aliases ?? [])]) registry.states.set(name, each);
}

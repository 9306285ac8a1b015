// The faults of a declaration that keep a whole run from starting.
import { isDict, type Value } from '../values/value.ts';
import { allDeclarations, argumentsOf, type Declaration, functionsOf, type High } from './high.ts';
import { describeReference, faultOfEntry, readReferences } from './references.ts';

const STRICT_REQUISITES = new Set(['require', 'watch', 'prereq', 'onchanges']);

export function verifyHigh(high: High): void {
  /** What each ID's latest requisite names. Longer cycles fail their own states when they run. */
  const waiting = new Map<string, { module: string; targets: Set<string> }>();
  for (const [{ id, sls }, declaration] of allDeclarations(high)) {
    const { module, location } = declaration;
    const about = (reason: string): string => `ID '${id}' in SLS '${sls}': ${reason}`;
    if ((module === 'require' || module === 'watch') && functionsOf(declaration).length === 0) {
      high.warnings.push({
        reason: about(`'${module}' has no effect beside the state; indent it as an argument`),
        location,
      });
      continue;
    }
    const faults = functionFaults(declaration);
    const own = describeReference({ kind: module, target: id });
    for (const [key, value] of argumentsOf(declaration)) {
      if (key === 'names') faults.push(...namesFaults(value));
      if (!STRICT_REQUISITES.has(key)) continue;
      if (!Array.isArray(value)) {
        faults.push(`'${key}' must be a list`);
        continue;
      }
      for (const fault of value.map(faultOfEntry)) if (fault) faults.push(`in '${key}', ${fault}`);
      const references = readReferences(value);
      waiting.set(id, { module, targets: new Set(references.map(describeReference)) });
      for (const { kind, target } of references) {
        const other = waiting.get(target);
        if (other?.module !== kind || !other.targets.has(own)) continue;
        faults.push(
          target === id ? 'it waits for itself' : `it and '${target}' wait for each other, so neither can run`,
        );
      }
    }
    for (const fault of faults) high.problems.push({ reason: about(fault), location });
  }
}

function functionFaults(declaration: Declaration): string[] {
  const { module } = declaration;
  const functions = functionsOf(declaration);
  const spaced = functions.find((name) => name.trim().includes(' '));
  // Only its first word is shown: the rest may be a secret.
  if (spaced)
    return [`the item that starts with '${spaced.trim().split(' ')[0]}' needs a colon and a space after its name`];
  if (functions.length === 0) return [`'${module}' names no function, as in '${module}.FUNCTION'`];
  if (functions.length === 1) return [];
  const names = functions.map((name) => `'${name.split(':')[0]}'`).join(' and ');
  return [`'${module}' has several functions, ${names}; an argument needs a colon and a space after its name`];
}

function namesFaults(names: Value): string[] {
  if (!Array.isArray(names)) return ["'names' must be a list"];
  const hasArguments = (own: Value): boolean => isDict(own) || (Array.isArray(own) && own.every(isDict));
  const sound = names.every(
    (entry) => !isDict(entry) || (entry.size > 0 && hasArguments([...entry.values()][0] ?? null)),
  );
  return sound ? [] : ["an entry of 'names' is a name, or a name with a list of arguments"];
}

// Checks single states: their function, arguments and sources.
import type { Chunk } from '../compile/chunks.ts';
import type { Problem } from '../compile/high.ts';
import type { Context } from '../context.ts';
import type { StateDeclaration } from '../declare.ts';
import { parseTreeUrl } from '../files/url.ts';
import { bindState, declarationOf } from '../run/arguments.ts';
import { saltenvOf } from '../run/prefetch.ts';
import { str } from '../values/print.ts';
import { type Dict, isDict, truthy } from '../values/value.ts';
import { lacking } from './no-device.ts';
import { isComputed } from './sketch.ts';
import { noting } from './survey.ts';
import { isElsewhere } from './top.ts';

/** Adds the Jinja templates that the state renders to `templates`. */
export function checkState(context: Context, chunk: Chunk, templates: Set<string>): string[] {
  const declaration = declarationOf(context, chunk);
  if (!declaration) return lacking(context, 'states', `${chunk.module}.${chunk.fun}`);
  const engine = Object.hasOwn(declaration.params, 'template') ? (chunk.low.get('template') ?? null) : null;
  const unsupported = truthy(engine) && engine !== 'jinja' && !isComputed(engine);
  return [
    ...argumentFaults(declaration, chunk.low),
    ...calledFunctions(chunk).flatMap((name) => lacking(context, 'functions', name)),
    ...(unsupported ? [`the template engine '${str(engine)}' is not supported`] : []),
    ...sourceFaults(context, chunk, engine === 'jinja' ? templates : new Set()),
  ];
}

function argumentFaults(declaration: StateDeclaration, low: Dict): string[] {
  if ([...low.keys()].some(isComputed)) return [];
  const isKnown = (key: string): boolean => !isComputed(low.get(key) ?? null);
  const params = Object.fromEntries(Object.entries(declaration.params).filter(([key]) => isKnown(key)));
  const faults: Problem[] = [];
  const bound = noting(faults, () =>
    bindState({ ...declaration, params }, new Map([...low].filter(([key]) => key === 'name' || isKnown(str(key))))),
  );
  // Real trees are full of harmless stray arguments. One that is close to a real name is likely a slip.
  const slips = bound?.warnings.filter((warning) => warning.includes('did you mean')) ?? [];
  return [...faults.map(({ reason }) => `${declaration.name}: ${reason}`), ...slips];
}

function calledFunctions({ module, name, low }: Chunk): string[] {
  const guards = [low.get('onlyif'), low.get('unless')].flat().filter(isDict);
  const fromGuards = guards.flatMap((guard) => (guard.has('fun') ? str(guard.get('fun') ?? null) : []));
  if (module !== 'module') return fromGuards;
  const listed = [...low.keys()].map(str).filter((key) => key.includes('.') || isComputed(key));
  return [...fromGuards, ...(listed.length > 0 ? listed.map((key) => key.split(':')[0] ?? key) : [name])];
}

/** A list of sources is sound if one of them exists. */
function sourceFaults(context: Context, chunk: Chunk, templates: Set<string>): string[] {
  const { files } = context;
  const saltenv = saltenvOf(chunk);
  const source = chunk.low.get('source') ?? (chunk.module === 'cmd' && chunk.fun === 'script' ? chunk.name : []);
  const urls = Array.isArray(source) ? source : [source];
  let found = urls.length === 0 || isComputed(saltenv);
  for (const url of urls) {
    const place = typeof url === 'string' && !isComputed(url) ? parseTreeUrl({ saltenv }, url) : undefined;
    if (!place || isElsewhere(context, place.saltenv)) {
      found = true;
      continue;
    }
    const paths = files.stat(place.saltenv, place.path)
      ? [place.path]
      : files.list(place.saltenv, place.path.replace(/\/$/, '')).files;
    found ||= paths.length > 0;
    if (place.saltenv === chunk.saltenv) for (const path of paths) templates.add(path);
  }
  return found ? [] : [`there is no ${urls.map(str).join(' or ')}`];
}

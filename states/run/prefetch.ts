import { posix } from 'node:path';
import type { Chunk } from '../compile/chunks.ts';
import type { Context } from '../context.ts';
import { isReportable } from '../errors.ts';
import type { FileServer } from '../files/file-server.ts';
import { parseTreeUrl, type TreePlace } from '../files/url.ts';
import { bind } from '../params.ts';
import { str } from '../values/print.ts';
import { isDict, truthy, type Value } from '../values/value.ts';
import { declarationOf } from './arguments.ts';

/** A file that a template pulls in by a name that is written out, or reads by its `salt://` address. */
const NAMED_IN_TEMPLATE = /\{%[-+]?\s*(?:include|extends|from|import\w*)\s+['"]([^'"\n]+)|['"](salt:\/\/[^'"\n]+)/g;

/** Brings every `salt://` file that the states name onto the device, so that no run stops halfway for want of one. */
export function prefetchSources(context: Context, chunks: readonly Chunk[]): void {
  const wanted = new Map<string, TreePlace>();
  const templates = new Map<string, TreePlace>();
  for (const chunk of chunks) {
    for (const url of sourcesOf(context, chunk)) {
      const place = parseTreeUrl({ saltenv: saltenvOf(chunk) }, url);
      if (place) wanted.set(keyOf(place), place);
      if (place && truthy(chunk.low.get('template'))) templates.set(keyOf(place), place);
    }
  }
  context.files.prefetch([...wanted.values()]);
  // What is added on the way is looked into as well.
  for (const template of templates.values()) {
    for (const place of pulledInBy(context.files, template)) templates.set(keyOf(place), place);
  }
}

function keyOf({ saltenv, path }: TreePlace): string {
  return `${saltenv}\0${path}`;
}

/** The templates below a folder, or those that a template includes. Brings whatever else it names. */
function pulledInBy(files: FileServer, { saltenv, path }: TreePlace): TreePlace[] {
  try {
    const text = files.read(saltenv, path)?.toString();
    if (text === undefined) return files.list(saltenv, path).files.map((below) => ({ saltenv, path: below }));
    const named = [...text.matchAll(NAMED_IN_TEMPLATE)];
    const read = named.flatMap(([, , url]) => (url && parseTreeUrl({ saltenv }, url)) || []);
    files.prefetch(read.filter((each) => files.stat(each.saltenv, each.path)));
    return named
      .flatMap(([, name]) =>
        name ? { saltenv, path: name.startsWith('.') ? posix.join(path, '..', name) : name } : [],
      )
      .filter((each) => files.stat(saltenv, each.path));
  } catch (error) {
    // A file that cannot be read fails its own state.
    if (isReportable(error)) return [];
    throw error;
  }
}

/** Tells the states that want to know which of them this run holds. */
export function announceStates(context: Context, chunks: readonly Chunk[]): void {
  for (const chunk of chunks) {
    const declaration = declarationOf(context, chunk);
    try {
      declaration?.announce?.(bind(declaration.params, [], chunk.low).args, context);
    } catch (error) {
      // Bad arguments fail the state itself, when its turn comes.
      if (!isReportable(error)) throw error;
    }
  }
}

export function saltenvOf({ low, saltenv }: Chunk): string {
  return str(low.get('saltenv') ?? saltenv);
}

/** A state that does not say what it reads, such as `module.run`, may read any file that its arguments name. */
function sourcesOf(context: Context, chunk: Chunk): readonly string[] {
  const declaration = declarationOf(context, chunk);
  if (!declaration?.sources) return urlsIn(chunk.low);
  try {
    return declaration.sources(bind(declaration.params, [], chunk.low).args);
  } catch (error) {
    // Bad arguments fail the state itself, when its turn comes.
    if (isReportable(error)) return urlsIn(chunk.low);
    throw error;
  }
}

function urlsIn(value: Value): string[] {
  if (typeof value === 'string') return value.startsWith('salt://') ? [value] : [];
  return Array.isArray(value) || isDict(value) ? [...value.values()].flatMap(urlsIn) : [];
}

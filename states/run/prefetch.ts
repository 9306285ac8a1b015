import type { Chunk } from '../compile/chunks.ts';
import type { Context } from '../context.ts';
import { isReportable } from '../errors.ts';
import { parseTreeUrl, type TreePlace } from '../files/url.ts';
import { bind } from '../params.ts';
import { str } from '../values/print.ts';
import { isDict, type Value } from '../values/value.ts';
import { declarationOf } from './arguments.ts';

/** Brings every `salt://` file that the states name onto the device, so that no run stops halfway for want of one. */
export function prefetchSources(context: Context, chunks: readonly Chunk[]): void {
  const wanted = new Map<string, TreePlace>();
  for (const chunk of chunks) {
    for (const url of sourcesOf(context, chunk)) {
      const place = parseTreeUrl({ saltenv: saltenvOf(chunk) }, url);
      if (place) wanted.set(`${place.saltenv}\0${place.path}`, place);
    }
  }
  context.files.prefetch([...wanted.values()]);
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

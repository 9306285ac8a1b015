import { parse } from 'node:path';
import type { Log } from '../../states/context.ts';
import { InputUnavailable, PinchError } from '../../states/errors.ts';
import { redactUrl } from '../../states/system/http.ts';
import { pack } from '../../states/values/pack.ts';
import type { Dict } from '../../states/values/value.ts';
import type { MinionConfig } from '../config.ts';
import { type Answer, type GrainModules, readGrainsCache, writeGrainsCache } from './cache.ts';
import { collectGrains } from './collect.ts';
import { type Attempt, runGrainModules } from './modules.ts';
import { fetchGrains } from './url.ts';

export interface Refreshed {
  readonly answers: readonly Answer[];
  /** The modules that are new or differ from those last synced, named as `grains.NAME`. */
  readonly changedModules: string[];
  /** Why each stale answer is stale. */
  readonly failures: string[];
}

export interface RefreshOptions {
  /** Without them, those that were last synced. */
  readonly modules?: GrainModules;
  /** Whether later jobs see the outcome. */
  readonly keep: boolean;
}

/**
 * Asks `grains_url` and the grain modules. A source that fails keeps its last good answer, marked stale.
 * If it has none this throws, because a run without its roles would configure the wrong device.
 */
export function refreshDynamicGrains(config: MinionConfig, id: string, log: Log, options: RefreshOptions): Refreshed {
  const cache = readGrainsCache(config.paths.cache);
  const modules = options.modules ?? cache.modules;
  const failures: string[] = [];
  const answers = Array.from(askSources(config, id, modules), ([source, attempt]): Answer => {
    if (attempt instanceof Map) return { source, grains: pack(attempt), stale: false };
    const name = source in modules ? `_grains/${source}` : `grains_url ${redactUrl(source)}`;
    const last = cache.answers.find((answer) => answer.source === source);
    if (!last) throw new InputUnavailable(`${name} failed, and has no earlier grains to use: ${attempt.failure}`);
    failures.push(`${name} failed, so its last good grains are used and marked stale: ${attempt.failure}`);
    return { ...last, stale: true };
  });
  for (const failure of failures) log.warn(failure);
  if (options.keep) writeGrainsCache(config.paths.cache, { modules, answers });
  const changed = Object.keys(modules).filter((name) => modules[name] !== cache.modules[name]);
  return { answers, failures, changedModules: changed.map((name) => `grains.${parse(name).name}`) };
}

function askSources(config: MinionConfig, id: string, modules: GrainModules): Map<string, Attempt> {
  const { grains_url: url, grains_timeout: timeout } = config.settings;
  if (url === undefined && Object.keys(modules).length === 0) return new Map();
  const known = collectGrains(config, id, []);
  const fromModules = runGrainModules(modules, known, new Map(config.opts).set('id', id), timeout);
  return url === undefined ? fromModules : new Map([[url, askUrl(url, known, timeout)], ...fromModules]);
}

function askUrl(url: string, known: Dict, timeout: number): Attempt {
  try {
    return fetchGrains(url, known, timeout);
  } catch (error) {
    if (error instanceof PinchError) return { failure: error.message };
    throw error;
  }
}

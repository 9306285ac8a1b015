// Renders SLS files and all that they include.
import type { Context } from '../context.ts';
import { isReportable, type Location } from '../errors.ts';
import type { FileServer } from '../files/file-server.ts';
import { locator } from '../render/origin.ts';
import { findSls, listSls, readTemplate, renderSls, slsVariables } from '../render/sls.ts';
import { didYouMean } from '../suggest.ts';
import { compileGlob, isGlob } from '../text/glob.ts';
import { dict, truthy, type Value } from '../values/value.ts';
import { type Block, emptyHigh, type High, hasArgument } from './high.ts';
import { type Include, parseSls } from './parse.ts';

export interface Wanted {
  readonly saltenv: string;
  /** A name or a glob. */
  readonly sls: string;
}

const FIRST_AUTOMATIC_ORDER = 10_000;

export function loadHigh(context: Context, wanted: readonly Wanted[]): High {
  const loader = new Loader(context);
  for (const { saltenv, sls } of wanted) loader.loadMatching(saltenv, sls);
  return loader.high;
}

/** Each leading dot of a relative include goes up one level from the including file. */
export function absoluteName(name: string, sls: string, path: string): string | undefined {
  const rest = name.replace(/^\.+/, '');
  const levels = name.length - rest.length;
  if (levels === 0) return name;
  const includer = (path.endsWith('/init.sls') && !sls.endsWith('.init') ? `${sls}.init` : sls).split(/[./]/);
  return levels > includer.length ? undefined : [...includer.slice(0, -levels), rest].filter(Boolean).join('.');
}

export function whyAbsent(files: FileServer, saltenv: string, sls: string): string {
  const environments = files.environments();
  return environments.includes(saltenv)
    ? `there is no SLS '${sls}' in the environment '${saltenv}'${didYouMean(sls, listSls(files, saltenv))}`
    : `there is no environment '${saltenv}'${didYouMean(saltenv, environments)} to take the SLS '${sls}' from`;
}

class Loader {
  readonly high = emptyHigh();
  private readonly seen = new Set<string>();
  private readonly listings = new Map<string, string[]>();
  private nextOrder = FIRST_AUTOMATIC_ORDER;

  constructor(private readonly context: Context) {}

  loadMatching(saltenv: string, pattern: string, location?: Location): void {
    const matches = isGlob(pattern) ? this.available(saltenv).filter(compileGlob(pattern)) : [];
    for (const sls of matches.length > 0 ? matches : [pattern]) this.load(saltenv, sls, location);
  }

  private available(saltenv: string): string[] {
    const names = this.listings.get(saltenv) ?? listSls(this.context.files, saltenv);
    this.listings.set(saltenv, names);
    return names;
  }

  private load(saltenv: string, sls: string, location?: Location): void {
    const key = `${saltenv}:${sls}`;
    if (this.seen.has(key)) return;
    this.seen.add(key);
    const context = { ...this.context, saltenv };
    const path = findSls(context.files, saltenv, sls);
    let source: ReturnType<typeof readTemplate>;
    let data: Value;
    try {
      source = path === undefined ? undefined : readTemplate(context, path);
      data = source ? renderSls(context, source, slsVariables(sls, source.path)) : null;
    } catch (error) {
      if (!isReportable(error)) throw error;
      this.high.problems.push({ reason: error.reason, location: error.location, rendering: key });
      return;
    }
    if (!source) {
      this.high.problems.push({ reason: whyAbsent(context.files, saltenv, sls), location });
      return;
    }
    const { file } = source;
    const { blocks, includes } = parseSls(this.high, data, { sls, saltenv, file, locate: locator(data, file) });
    for (const include of includes) this.include(include, sls, source.path);
    if (truthy(context.opts.get('state_auto_order') ?? true)) for (const block of blocks) this.number(block);
  }

  private include({ saltenv, name, location }: Include, sls: string, path: string): void {
    const absolute = absoluteName(name, sls, path);
    if (absolute !== undefined) this.loadMatching(saltenv, absolute, location);
    else this.high.problems.push({ reason: `the include '${name}' leads above the root of the tree`, location });
  }

  private number({ declarations }: Block): void {
    for (const each of declarations.values()) {
      if (!hasArgument(each, 'order')) each.items.push(dict({ order: this.nextOrder++ }));
    }
  }
}

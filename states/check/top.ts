// Checks a top file, and the SLS names that it and includes give.
import type { Problem } from '../compile/high.ts';
import { type Wanted, whyAbsent } from '../compile/load.ts';
import { type Context, memoize } from '../context.ts';
import type { Location } from '../errors.ts';
import { locator } from '../render/origin.ts';
import { findSls, listSls } from '../render/sls.ts';
import { compileGlob, isGlob } from '../text/glob.ts';
import { compileEntry, readTargets } from '../top/top.ts';
import { str } from '../values/print.ts';
import { isDict } from '../values/value.ts';
import { isComputed } from './sketch.ts';
import { listedNames, noting, type Survey } from './survey.ts';

/** The files that a name or glob stands for. */
export function pathsOf(context: Context, { saltenv, sls }: Wanted): string[] {
  const all = (): string[] => memoize(context, `sls ${saltenv}`, () => listSls(context.files, saltenv));
  return (isGlob(sls) ? all().filter(compileGlob(sls)) : [sls]).flatMap(
    (name) => findSls(context.files, saltenv, name) ?? [],
  );
}

export function absence(context: Context, survey: Survey, wanted: Wanted, location: Location): Problem[] {
  const { saltenv, sls } = wanted;
  if (survey.probesFiles || isComputed([saltenv, sls]) || pathsOf(context, wanted).length > 0) return [];
  return [{ reason: whyAbsent(context.files, saltenv, sls), location }];
}

/** `named` holds the files that it assigns, and `included` the further top files. */
export function checkTop(
  context: Context,
  survey: Survey,
): { problems: Problem[]; named: string[]; included: string[] } {
  const { path: file, documents, varying } = survey;
  const found: ReturnType<typeof checkTop> = { problems: [], named: [], included: [] };
  const name = (section: string, sls: string, location: Location, optional = false): void => {
    const wanted = { saltenv: section === 'include' || section === '__env__' ? context.saltenv : section, sls };
    if (wanted.saltenv === context.saltenv)
      found[section === 'include' ? 'included' : 'named'].push(...pathsOf(context, wanted));
    if (!optional) found.problems.push(...absence(context, survey, wanted, location));
  };
  for (const top of documents) {
    if (!isDict(top))
      found.problems.push({ reason: 'a top file must map environments to targets', location: { file } });
    const locate = locator(top, file);
    for (const [key, body] of isDict(top) ? top : []) {
      const location = isDict(top) ? locate(top, key) : { file };
      if (key === 'include') for (const sls of [body].flat()) name(key, str(sls), location);
      const entries =
        key === 'include' ? [] : noting(found.problems, () => readTargets(str(key), body, location, locate));
      for (const entry of entries ?? []) {
        if (!isComputed([entry.target, entry.matcher])) noting(found.problems, () => compileEntry(context, entry));
        entry.items.forEach((item, index) => {
          const place = locate(entry.items as (typeof item)[], index);
          if (typeof item === 'string')
            name(entry.saltenv, item, place.line ? place : entry.location, entry.options.has('ignore_missing'));
        });
      }
    }
  }
  for (const { lines } of varying) {
    const section = lines[0]?.text.replace(/['"]|:\s*$/g, '') ?? '';
    const optional = lines.some(({ text }) => text.includes('ignore_missing'));
    for (const { name: sls, line } of listedNames(lines)) name(section, sls, { file, line }, optional);
  }
  return found;
}

// Checks a top file, and the SLS names that it and includes give.
import type { Problem } from '../compile/high.ts';
import { type Wanted, whyAbsent } from '../compile/load.ts';
import { type Context, memoize } from '../context.ts';
import type { Location } from '../errors.ts';
import { locator } from '../render/origin.ts';
import { findSls, listSls } from '../render/sls.ts';
import { didYouMean } from '../suggest.ts';
import { compileGlob, isGlob } from '../text/glob.ts';
import { compileEntry, readTargets } from '../top/top.ts';
import { str } from '../values/print.ts';
import { isDict, type Value } from '../values/value.ts';
import { isComputed, type Paragraph } from './sketch.ts';
import { listedNames, noting, type Survey } from './survey.ts';

/** The files that a name or glob stands for. */
export function pathsOf(context: Context, { saltenv, sls }: Wanted): string[] {
  const all = (): string[] => memoize(context, `sls ${saltenv}`, () => listSls(context.files, saltenv));
  return (isGlob(sls) ? all().filter(compileGlob(sls)) : [sls]).flatMap(
    (name) => findSls(context.files, saltenv, name) ?? [],
  );
}

/** A tree that is checked by itself, such as one branch's checkout, may name environments that are not at hand. */
export function isElsewhere({ files }: Context, saltenv: string): boolean {
  const known = files.environments();
  return known.length === 1 && didYouMean(saltenv, known) === '';
}

export function absence(context: Context, survey: Survey, wanted: Wanted, location: Location): Problem[] {
  const { saltenv, sls } = wanted;
  if (
    survey.probesFiles ||
    isElsewhere(context, saltenv) ||
    isComputed([saltenv, sls]) ||
    pathsOf(context, wanted).length > 0
  )
    return [];
  return [{ reason: whyAbsent(context.files, saltenv, sls), location }];
}

export interface TopFindings {
  readonly problems: Problem[];
  /** The files of this environment that it assigns. */
  readonly named: string[];
  /** Further top files. */
  readonly included: string[];
}

interface Listed {
  /** An environment, or `include`. */
  readonly section: string;
  readonly sls: string;
  readonly location: Location;
  readonly mayLack?: boolean;
}

export function checkTop(context: Context, survey: Survey): TopFindings {
  const { saltenv, opts } = context;
  const found: TopFindings = { problems: [], named: [], included: [] };
  const listed = [
    ...survey.documents.flatMap((top) => listedInData(context, top, survey.path, found.problems)),
    ...survey.varying.flatMap((paragraph) => listedInSketch(paragraph, survey.path)),
  ];
  const allCount = saltenv === 'base' || opts.get('top_file_merging_strategy') === 'merge_all';
  for (const { section, sls, location, mayLack } of listed) {
    const isOwn = [saltenv, 'include', '__env__'].includes(section);
    const wanted = { saltenv: isOwn ? saltenv : section, sls };
    if (isOwn) found[section === 'include' ? 'included' : 'named'].push(...pathsOf(context, wanted));
    if (!mayLack && (isOwn || allCount)) found.problems.push(...absence(context, survey, wanted, location));
  }
  return found;
}

function listedInData(context: Context, top: Value, file: string, problems: Problem[]): Listed[] {
  if (!isDict(top)) {
    problems.push({ reason: 'a top file must map environments to targets', location: { file } });
    return [];
  }
  const locate = locator(top, file);
  return [...top].flatMap(([key, body]): Listed[] => {
    const [section, location] = [str(key), locate(top, key)];
    if (section === 'include') return [body].flat().map((sls) => ({ section, sls: str(sls), location }));
    return (noting(problems, () => readTargets(section, body, location, locate)) ?? []).flatMap((entry) => {
      if (!isComputed([entry.target, entry.matcher])) noting(problems, () => compileEntry(context, entry));
      const mayLack = entry.options.has('ignore_missing');
      const items = entry.items as Value[];
      return items.flatMap((sls, index) =>
        typeof sls === 'string' ? { section, sls, location: locate(items, index), mayLack } : [],
      );
    });
  });
}

function listedInSketch({ lines }: Paragraph, file: string): Listed[] {
  const section = lines[0]?.text.replace(/['"]|:\s*$/g, '') ?? '';
  const mayLack = lines.some(({ text }) => text.includes('ignore_missing'));
  return listedNames(lines).map(({ name, line }) => ({ section, sls: name, location: { file, line }, mayLack }));
}

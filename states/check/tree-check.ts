// Lists what is broken in a tree, or needs something that Pinch lacks. It needs no device and runs no command.
import { type Chunk, toChunks } from '../compile/chunks.ts';
import type { Block, Problem } from '../compile/high.ts';
import { absoluteName } from '../compile/load.ts';
import { verifyHigh } from '../compile/verify.ts';
import type { Context } from '../context.ts';
import { loadCustomModules } from '../custom/load.ts';
import { readTemplate, slsNameOf } from '../render/sls.ts';
import { topPath } from '../top/assign.ts';
import { str } from '../values/print.ts';
import { isDict, type Value } from '../values/value.ts';
import { checkCycles, checkTargets } from './links.ts';
import { disarmedModules, lacking, NEEDS_DEVICE } from './no-device.ts';
import { HOLE } from './sketch.ts';
import { checkState } from './states.ts';
import { noting, type Outline, outlineStates, type Survey, surveySls } from './survey.ts';
import { inspectTemplate } from './template.ts';
import { absence, checkTop, pathsOf } from './top.ts';

export interface TreeProblem {
  /** Outside `base` it starts with the environment, as in `dev:top.sls`. */
  readonly file: string;
  readonly line?: number;
  readonly problem: string;
}

/** Salt's other folders of Python plug-ins. */
const PLUG_INS = /^_(?!modules|states|grains)[a-z_]+\/.*\.py$/;

export function checkTree(context: Context): TreeProblem[] {
  return checkEach(context, (scope) => new StateTreeCheck(scope).run());
}

/** For pillar, which `context.files` then serves: its Jinja, its YAML and its top file. */
export function checkPillarTree(context: Context): TreeProblem[] {
  return checkEach(context, (scope) => {
    const surveys = surveyAll(scope);
    const imported = importedBy(surveys);
    return surveys.flatMap((survey) => [
      ...survey.problems,
      ...(imported.has(survey.path) ? [] : survey.dataProblems),
      ...(survey.path === 'top.sls' ? checkTop(scope, survey).problems : []),
    ]);
  });
}

function checkEach(context: Context, check: (scope: Context) => Problem[]): TreeProblem[] {
  const { registry, files, log } = context;
  return files.environments().flatMap((saltenv) => {
    const problems = check({
      ...context,
      saltenv,
      registry: { functions: new Map(registry.functions), states: new Map(registry.states) },
      log: { ...log, warn: log.debug, error: log.debug },
      job: { retcode: 0, memo: new Map() },
    });
    const listed = problems.map(({ reason, location }) => ({
      file: `${saltenv === 'base' ? '' : `${saltenv}:`}${location?.file ?? ''}`,
      line: location?.line,
      problem: reason.replace(new RegExp(`${HOLE}\\d*`, 'g'), '…'),
    }));
    const distinct = new Map(listed.map((each) => [JSON.stringify(each), each]));
    return [...distinct.values()].sort((a, b) => a.file.localeCompare(b.file) || (a.line ?? 0) - (b.line ?? 0));
  });
}

function surveyAll(context: Context): Survey[] {
  const paths = context.files.list(context.saltenv).files.filter((path) => path.endsWith('.sls'));
  return paths.map((path) => surveySls(context, path));
}

function importedBy(surveys: readonly Survey[]): Set<string> {
  return new Set(surveys.flatMap(({ imports }) => imports));
}

class StateTreeCheck {
  private readonly problems: Problem[] = [];
  /** Files to check as Jinja templates. */
  private readonly templates = new Set<string>();
  private readonly outlines = new Map<string, Outline>();
  private readonly includes = new Map<string, string[]>();

  constructor(private readonly context: Context) {}

  run(): Problem[] {
    const { context, problems } = this;
    this.checkFolders();
    const surveys = new Map(surveyAll(context).map((survey) => [survey.path, survey]));
    const imported = importedBy([...surveys.values()]);
    const tops = new Set([topPath(context.opts), 'top.sls']);
    const named = new Set<string>();
    for (const path of tops) {
      const survey = surveys.get(path);
      if (!survey) continue;
      const top = checkTop(context, survey);
      problems.push(...survey.dataProblems, ...top.problems);
      for (const each of top.named) named.add(each);
      for (const each of top.included) tops.add(each);
    }

    const chunks: Chunk[] = [];
    // Whether every state that a requisite could name has been seen.
    let complete = context.files.environments().length === 1;
    for (const [path, survey] of surveys) {
      problems.push(...survey.problems);
      if (tops.has(path) || (imported.has(path) && !named.has(path))) continue;
      problems.push(...survey.dataProblems);
      complete &&= survey.exact || survey.documents.length + survey.varying.length > 0 || survey.problems.length === 0;
      const outline = outlineStates(context, survey);
      // Trees also hold pillar examples and other data that nothing applies.
      if (named.has(path) || declaresStates(context, survey, outline)) chunks.push(...this.checkSls(survey, outline));
    }
    if (complete) problems.push(...checkTargets(chunks, [...this.outlines.values()]));
    for (const [path, survey] of surveys) if (survey.exact) this.checkIds(path, surveys);
    for (const path of imported) if (!path.endsWith('.sls')) this.templates.add(path);
    this.checkTemplates();
    return problems;
  }

  private checkFolders(): void {
    const { context, problems } = this;
    for (const { fault } of loadCustomModules(context, context.saltenv, disarmedModules())) {
      if (fault && fault.reason !== NEEDS_DEVICE) problems.push({ reason: fault.reason, location: fault.location });
    }
    for (const file of context.files.list(context.saltenv).files) {
      if (PLUG_INS.test(file))
        problems.push({ reason: `Pinch does not load Salt's ${file.split('/')[0]}`, location: { file } });
      if (/\.(?:jinja|j2)$/.test(file)) this.templates.add(file);
    }
  }

  private checkSls(survey: Survey, outline: Outline): Chunk[] {
    const { context, problems } = this;
    const { path } = survey;
    this.outlines.set(path, outline);
    this.includes.set(path, []);
    for (const { saltenv, name, location } of outline.includes) {
      const sls = absoluteName(name, slsNameOf(path), path) ?? name;
      problems.push(...absence(context, survey, { saltenv, sls }, location));
      if (saltenv === context.saltenv) this.includes.get(path)?.push(...pathsOf(context, { saltenv, sls }));
    }
    for (const { state, location } of outline.mentions) {
      if (/^\w+\.\w+$/.test(state))
        problems.push(...lacking(context, 'states', state).map((reason) => ({ reason, location })));
    }
    return outline.highs.flatMap((high) => {
      verifyHigh(high);
      problems.push(...high.problems, ...high.warnings);
      const chunks = toChunks(high);
      for (const chunk of chunks) {
        for (const reason of checkState(context, chunk, this.templates))
          problems.push({ reason, location: chunk.location });
      }
      if (high.problems.length === 0) problems.push(...checkCycles(chunks));
      return chunks;
    });
  }

  /** IDs that occur twice among a file and what it includes on every device. */
  private checkIds(start: string, surveys: ReadonlyMap<string, Survey>): void {
    const seen = new Map<string, Block>();
    const paths = new Set([start]);
    for (const path of paths) {
      if (!surveys.get(path)?.exact) continue;
      for (const included of this.includes.get(path) ?? []) paths.add(included);
      for (const block of this.outlines.get(path)?.highs[0]?.blocks.values() ?? []) {
        const [first, second] = [seen.get(block.id) ?? block, block].sort((a, b) => a.sls.localeCompare(b.sls));
        seen.set(block.id, block);
        if (!first || !second || first === second) continue;
        this.problems.push({
          reason: `the ID '${block.id}' is declared in SLS '${first.sls}' too, and the two are applied together`,
          location: second.location,
        });
      }
    }
  }

  private checkTemplates(): void {
    const { context, problems, templates } = this;
    for (const path of templates) {
      const facts = noting(problems, () => {
        const source = readTemplate(context, path);
        return source && inspectTemplate(context, source);
      });
      problems.push(...(facts?.problems ?? []));
      for (const imported of facts?.imports ?? []) templates.add(imported);
    }
  }
}

/** Whether anything in it is spelt like a state. */
function declaresStates({ registry }: Context, { documents }: Survey, { includes, mentions }: Outline): boolean {
  const modules = new Set(Array.from(registry.states.keys(), (name) => name.split('.')[0]));
  const isState = (name: Value): boolean => typeof name === 'string' && /^[a-z_]+\.[a-z_]+$/.test(name);
  const holdsState = (body: Value): boolean =>
    isDict(body)
      ? [...body].some(
          ([key, items]) =>
            (modules.has(str(key)) && Array.isArray(items)) ||
            (isState(key) && (items === null || Array.isArray(items) || registry.states.has(str(key)))),
        )
      : isState(body);
  const declares = (data: Value): boolean =>
    isDict(data)
      ? data.has('extend') || [...data.values()].some(holdsState)
      : Array.isArray(data) && data.some(declares);
  return includes.length > 0 || documents.some(declares) || mentions.some(({ state }) => isState(state));
}

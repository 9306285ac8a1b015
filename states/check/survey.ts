// Reads one SLS file as far as that is possible with no device.
import { emptyHigh, type High, type Problem } from '../compile/high.ts';
import { type Include, parseSls } from '../compile/parse.ts';
import type { Context } from '../context.ts';
import { isReportable, type Location } from '../errors.ts';
import { loadYaml } from '../formats/yaml.ts';
import { locator, rememberTrace } from '../render/origin.ts';
import { pipelineOf, readTemplate, renderSls, slsNameOf, slsVariables } from '../render/sls.ts';
import { str } from '../values/print.ts';
import type { Value } from '../values/value.ts';
import { withoutDevice } from './no-device.ts';
import { HOLE, isWhollyComputed, type Paragraph, type SketchLine, sketch } from './sketch.ts';
import { inspectTemplate } from './template.ts';

/** `module.function`, bare or with a colon, and no value but a list or a hole. */
const STATE_LINE = new RegExp(`^\\s*([^\\s:-][^\\s:]*)\\s*(?::\\s*(?:[[#${HOLE}]|$)|$)`);

export interface Survey {
  readonly path: string;
  /** The whole file, if it is the same on every device, and otherwise those of its top-level keys that are. */
  readonly documents: Value[];
  /** The top-level keys whose shape depends on the device. */
  readonly varying: Paragraph[];
  /** True if no part of it is left to the device. */
  exact: boolean;
  probesFiles: boolean;
  imports: readonly string[];
  /** In its Jinja and its renderers. */
  readonly problems: Problem[];
  /** In what it renders to. They do not count for a file that other templates import. */
  readonly dataProblems: Problem[];
}

/** Adds the error to `problems`, and returns `undefined` for it. */
export function noting<T>(problems: Problem[], work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (!isReportable(error)) throw error;
    problems.push({ reason: error.reason.split('\n')[0] ?? '', location: error.location });
    return undefined;
  }
}

export function surveySls(context: Context, path: string): Survey {
  const survey: Survey = {
    path,
    documents: [],
    varying: [],
    exact: false,
    probesFiles: false,
    imports: [],
    problems: [],
    dataProblems: [],
  };
  noting(survey.problems, () => {
    const source = readTemplate(context, path);
    if (!source) return;
    const pipeline = pipelineOf(source, str(context.opts.get('renderer') ?? 'jinja|yaml'));
    const facts = pipeline.includes('jinja') ? inspectTemplate(context, source) : undefined;
    survey.problems.push(...(facts?.problems ?? []));
    Object.assign(survey, facts && { probesFiles: facts.probesFiles, imports: facts.imports });
    // Decrypting would run gpg, and needs the key.
    const text = source.text.replace(/^(#!.*?)\|\s*gpg\b/, '$1');
    const render = (inert: Context): Value =>
      renderSls(inert, { ...source, text }, slsVariables(slsNameOf(path), path));
    const whole =
      survey.problems.length > 0 ? undefined : noting(survey.dataProblems, () => withoutDevice(context, render));
    if (whole) {
      survey.documents.push(whole.value);
      survey.exact = true;
    } else if (facts && pipeline.includes('yaml')) {
      // The first fault hides the rest of the file, so the other keys are read one by one.
      const known = survey.dataProblems.length > 0;
      for (const paragraph of sketch(facts.body)) readParagraph(survey, paragraph, known);
    }
  });
  return survey;
}

function readParagraph(survey: Survey, paragraph: Paragraph, faultIsKnown: boolean): void {
  const { lines, fixed } = paragraph;
  const trace = (line: number): Location => ({ file: survey.path, line: (lines[line - 1] ?? lines.at(-1))?.line });
  const faults: Problem[] = [];
  const data = fixed
    ? noting(faults, () => loadYaml(lines.map(({ text }) => text).join('\n'), survey.path))
    : undefined;
  for (const { reason, location } of faultIsKnown ? [] : faults)
    survey.dataProblems.push({ reason, location: trace(location?.line ?? 1) });
  if (data === undefined) {
    survey.varying.push(paragraph);
    return;
  }
  rememberTrace(data, trace);
  survey.documents.push(data);
}

export interface Outline {
  readonly sls: string;
  /** One for each document, since the branches of a template may declare the same ID. */
  readonly highs: High[];
  readonly includes: Include[];
  /** The states in the varying parts, with the ID and the names that they may have. */
  readonly mentions: { readonly state: string; readonly names: string[]; readonly location: Location }[];
}

export function outlineStates({ saltenv }: Context, { path: file, documents, varying }: Survey): Outline {
  const sls = slsNameOf(file);
  const outline: Outline = { sls, highs: [], includes: [], mentions: [] };
  for (const data of documents) {
    const high = emptyHigh();
    outline.includes.push(...parseSls(high, data, { sls, saltenv, file, locate: locator(data, file) }).includes);
    outline.highs.push(high);
  }
  for (const { lines } of varying) {
    const id = lines[0]?.text.replace(/:\s*$/, '') ?? '';
    if (id === 'include') {
      for (const { name, line } of listedNames(lines))
        outline.includes.push({ saltenv, name, location: { file, line } });
    } else if (id !== 'extend' && id !== 'exclude') {
      outline.mentions.push(...mentionsIn(lines, id, file));
    }
  }
  return outline;
}

function mentionsIn(lines: Paragraph['lines'], id: string, file: string): Outline['mentions'] {
  const indentOf = ({ text }: SketchLine): number => text.search(/\S/);
  const depth = Math.min(...lines.filter((each) => indentOf(each) > 0 && !isWhollyComputed(each)).map(indentOf));
  const names = [id, ...lines.flatMap(({ text }) => /^\s*- (?:name: )?(.*)/.exec(text)?.[1] ?? [])];
  return lines.flatMap((each) => {
    const location = { file, line: each.line };
    if (isWhollyComputed(each)) return [{ state: HOLE, names: [HOLE], location }];
    const state = indentOf(each) === depth ? STATE_LINE.exec(each.text)?.[1] : undefined;
    return state ? [{ state, names, location }] : [];
  });
}

/** The list items that are plain SLS names. */
export function listedNames(lines: Paragraph['lines']): { name: string; line: number }[] {
  return lines.flatMap(({ text, line }) => {
    const name = /^\s*-\s+(['"]?)([\w./*-]+)\1\s*(?:#.*)?$/.exec(text)?.[2];
    return name === undefined ? [] : [{ name, line }];
  });
}

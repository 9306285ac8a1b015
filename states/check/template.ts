// Checks every branch of a Jinja template without rendering it.

import type { Problem } from '../compile/high.ts';
import type { Context } from '../context.ts';
import { findFilter, findTest, unknownBuiltin } from '../jinja/filters/index.ts';
import { syntaxOptions } from '../jinja/syntax/options.ts';
import { parseTemplate } from '../jinja/syntax/parser.ts';
import type { Body, Expression, Statement } from '../jinja/syntax/tree.ts';
import { lacking } from './no-device.ts';

type Node = Expression | Statement;

export interface TemplateFacts {
  readonly body: Body;
  /** The files that it imports or includes by a fixed path. */
  readonly imports: string[];
  /** Whether it asks which files exist, and so may name absent ones safely. */
  readonly probesFiles: boolean;
  readonly problems: Problem[];
}

/** Throws if the template's syntax is wrong. */
export function inspectTemplate(context: Context, { text, file }: { text: string; file: string }): TemplateFacts {
  const options = syntaxOptions(context.opts, file.endsWith('.sls'), () => undefined);
  const body = parseTemplate(text, file, options);
  const nodes = [...walk(body, 1)];
  const optional = new Set(nodes.map(([node]) => functionTestedFor(node)));
  const probesFiles = nodes.some(([node]) => /exists|^cp\.(?:list|stat)/.test(functionNamed(node) ?? ''));
  const facts: TemplateFacts = { body, imports: [], probesFiles, problems: [] };
  for (const [node, line] of nodes) {
    const complain = (reason: string): void => {
      facts.problems.push({ reason, location: { file, line } });
    };
    if (node.kind === 'filter' || node.kind === 'test') {
      if (!(node.kind === 'filter' ? findFilter : findTest)(node.name)) complain(unknownBuiltin(node.kind, node.name));
    }
    const fun = functionNamed(node);
    if (fun && !optional.has(fun)) lacking(context, 'functions', fun).forEach(complain);
    const path = node.kind === 'module' || node.kind === 'include' ? textOf(node.template) : undefined;
    if (path === undefined) continue;
    facts.imports.push(path);
    // Where a relative path leads depends on what was imported before it.
    const mayLack = probesFiles || path.startsWith('.') || (node.kind === 'include' && node.ignoreMissing);
    if (!mayLack && !context.files.stat(context.saltenv, path)) complain(`there is no template '${path}'`);
  }
  return facts;
}

function* walk(part: unknown, outerLine: number): Generator<[Node, number]> {
  if (typeof part !== 'object' || part === null) return;
  const line = 'line' in part ? Number(part.line) : outerLine;
  if ('kind' in part) yield [part as Node, line];
  for (const child of Object.values(part)) yield* walk(child, line);
}

function textOf(node: Expression): string | undefined {
  return node.kind === 'literal' && typeof node.value === 'string' ? node.value : undefined;
}

function isSalt(node: Expression): boolean {
  return node.kind === 'name' && node.name === 'salt';
}

/** From `salt['pkg.version']` or `salt.pkg.version`. */
function functionNamed(node: Node): string | undefined {
  if (node.kind === 'item' && isSalt(node.owner)) return textOf(node.key)?.match(/^.+\..+$/)?.[0];
  if (node.kind !== 'attribute' || node.owner.kind !== 'attribute' || !isSalt(node.owner.owner)) return undefined;
  return `${node.owner.name}.${node.name}`;
}

/** From `'zfs.list' in salt`, `salt['zfs.list'] is defined` or `… | default`: the template copes without it. */
function functionTestedFor(node: Node): string | undefined {
  if (node.kind === 'test' || (node.kind === 'filter' && /^d(?:efault)?$/.test(node.name)))
    return functionNamed(node.subject);
  return node.kind === 'compare' && node.rest.some(([, other]) => isSalt(other)) ? textOf(node.first) : undefined;
}

// Finds SLS files and runs them through their pipeline of renderers.
import { posix } from 'node:path';
import type { Context } from '../context.ts';
import { PinchError } from '../errors.ts';
import type { FileServer } from '../files/file-server.ts';
import { loadJson } from '../formats/json.ts';
import { loadYaml } from '../formats/yaml.ts';
import { renderJinjaTraced } from '../jinja/render.ts';
import { str } from '../values/print.ts';
import { type Dict, dict, truthy, type Value } from '../values/value.ts';
import { decryptAll } from './gpg.ts';
import { rememberTrace, type Trace } from './origin.ts';
import { explainRendered } from './rendered-error.ts';

export { readTemplate } from './template.ts';

export interface Source {
  readonly text: string;
  /** Its name in errors. */
  readonly file: string;
  /** Its place in the tree. */
  readonly path?: string;
  /** Keeps its lines out of errors. Pillar needs this: its errors reach people who may not see its values. */
  readonly secret?: boolean;
}

const RENDERERS = ['jinja', 'yaml', 'json', 'gpg'] as const;
type Renderer = (typeof RENDERERS)[number];

/** An empty file is an empty mapping. The result is text if the pipeline has no parser. */
export function renderSls(context: Context, source: Source, variables: Dict, defaultPipeline?: string): Value {
  const { file } = source;
  if (!/\S/.test(source.text)) return new Map();
  let data: Value = source.text;
  let trace: Trace | undefined;
  const pipeline = pipelineOf(source, defaultPipeline ?? str(context.opts.get('renderer') ?? 'jinja|yaml'));
  const secret = source.secret || pipeline.includes('gpg');
  for (const renderer of pipeline) {
    if (renderer === 'gpg') data = decryptAll(context, data, file);
    else if (typeof data !== 'string')
      throw new PinchError(`the ${renderer} renderer needs text, so it cannot follow a parser`, { file });
    else if (renderer === 'jinja')
      ({ text: data, sourceOf: trace } = renderJinjaTraced(context, { ...source, text: data }, variables));
    else data = parse(renderer, data, { ...source, secret }, trace);
  }
  return data;
}

/** The renderers that the `#!` line names, or else the default ones. Throws if one is not supported. */
export function pipelineOf({ text, file }: Source, defaultPipeline: string): Renderer[] {
  const shebang = /^\uFEFF?#!(?!\/)(.*)/.exec(text)?.[1];
  const pipeline = (shebang ?? defaultPipeline).trim().replace(/^(yaml|json)_jinja$/, 'jinja|$1');
  return pipeline.split('|').map((part) => {
    const renderer = RENDERERS.find((name) => name === part.trim());
    if (renderer) return renderer;
    const reason = `the renderer '${part.trim()}' is not supported: Pinch has ${RENDERERS.join(', ')}`;
    throw new PinchError(reason, { file, line: shebang === undefined ? undefined : 1 });
  });
}

function parse(format: 'yaml' | 'json', text: string, source: Source, trace: Trace | undefined): Value {
  try {
    if (format === 'yaml') {
      const data = loadYaml(text, source.file);
      rememberTrace(data, trace);
      return truthy(data) ? data : new Map();
    }
    const json = text.replace(/^\uFEFF?#!.*/, '');
    return /\S/.test(json) ? loadJson(json, source.file) : new Map();
  } catch (error) {
    if (!(error instanceof PinchError)) throw error;
    throw explainRendered(error, text, trace, !source.secret);
  }
}

export function findSls(files: FileServer, saltenv: string, name: string): string | undefined {
  const stem = name.replaceAll('.', '/');
  return [`${stem}.sls`, `${stem}/init.sls`].find((path) => files.stat(saltenv, path));
}

export function slsNameOf(path: string): string {
  return path.replace(/(?:\/init)?\.sls$/, '').replaceAll('/', '.');
}

export function listSls(files: FileServer, saltenv: string): string[] {
  const paths = files.list(saltenv).files.filter((path) => path.endsWith('.sls'));
  return [...new Set(paths.map(slsNameOf))].sort();
}

/** The variables that tell a template where it is. */
export function slsVariables(sls: string, path: string): Dict {
  const tpldir = posix.dirname(path);
  const folder = tpldir === '.' ? '' : tpldir;
  return dict({
    sls,
    tplpath: path,
    tplfile: path,
    tpldir,
    tpldot: folder.replaceAll('/', '.'),
    slspath: folder,
    slsdotpath: folder.replaceAll('/', '.'),
    slscolonpath: folder.replaceAll('/', ':'),
    sls_path: folder.replaceAll('/', '_'),
  });
}

// Evaluates CommonJS files of a state tree, which need not be on disk.
import { createRequire, isBuiltin } from 'node:module';
import { posix } from 'node:path';
import { compileFunction } from 'node:vm';
import type { Context } from '../context.ts';
import { InputUnavailable, messageOf, PinchError } from '../errors.ts';
import { readTemplate } from '../render/sls.ts';

const PARAMETERS = ['module', 'exports', 'require'];

/** What `require` gives by name, ahead of Node's own modules. */
export type Provided = Readonly<Record<string, object>>;

/** Returns a function that gives a file's exports. */
export function scriptLoader(context: Context, provided: Provided): (path: string) => unknown {
  const loaded = new Map<string, { exports: unknown }>();

  function load(path: string): unknown {
    const known = loaded.get(path);
    if (known) return known.exports;
    const { text = '', file = path } = readTemplate(context, path) ?? {};
    const module = { exports: {} };
    loaded.set(path, module);
    blaming(file, () => {
      if (path.endsWith('.json')) module.exports = JSON.parse(text);
      else compile(text, file)(module, module.exports, (name: string) => resolve(name, path));
    });
    return module.exports;
  }

  function resolve(name: string, from: string): unknown {
    const bare = name.replace(/^node:/, '');
    if (Object.hasOwn(provided, bare)) return provided[bare];
    if (isBuiltin(name)) return createRequire(process.execPath)(name);
    if (!name.startsWith('.')) {
      throw new PinchError(`cannot require '${name}': a module gets 'pinch', Node's own modules and files of the tree`);
    }
    const base = posix.join(posix.dirname(from), name);
    const path = ['', '.js', '.cjs', '.json', '/index.js']
      .map((ending) => base + ending)
      .find((each) => context.files.stat(context.saltenv, each));
    if (path === undefined) throw new PinchError(`cannot require '${name}': the tree has no file ${base}`);
    return load(path);
  }

  return load;
}

function compile(text: string, filename: string): ReturnType<typeof compileFunction> {
  try {
    return compileFunction(text, PARAMETERS, { filename });
  } catch (error) {
    if (error instanceof SyntaxError && /import statement|token 'export'/.test(error.message)) {
      error.message = "use require() and module.exports, not 'import' and 'export'";
    }
    throw error;
  }
}

/** Gives an error of the user's code its file and line. */
export function blaming<T>(file: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (error instanceof InputUnavailable || (error instanceof PinchError && error.location)) throw error;
    const [, afterFile] = (error instanceof Error ? (error.stack ?? '') : '').split(`${file}:`);
    throw new PinchError(messageOf(error), { file, line: Number.parseInt(afterFile ?? '', 10) || undefined });
  }
}

import { dirname, join, posix } from 'node:path';
import type { Context } from '../../context.ts';
import { defineFunction, type Module } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { parseTreeUrl, type TreePlace } from '../../files/url.ts';
import { anything, defaulted, flag, listOf, optional, required, text } from '../../params.ts';
import { listSls } from '../../render/sls.ts';
import { writeAtomically } from '../../system/atomic.ts';
import { makeFolders } from '../../system/entries.ts';
import { inspect, resolveLinks } from '../../system/paths.ts';
import { decodeText } from '../../system/text-file.ts';
import { type Dict, dict, type Value } from '../../values/value.ts';
import { bytesOf, type Content, hashOf, writableOf } from '../files/content.ts';
import {
  chooseSource,
  isWebUrl,
  renderSource,
  renderTemplate,
  type Source,
  type SourceArgs,
  treeSource,
} from '../files/source.ts';

const path = required(text, 'A `salt://` or HTTP address, or a local path.');
const dest = required(text, 'Where to write it.');
const saltenv = optional(text, 'The environment; the current one unless given.');
const makedirs = defaulted(flag, false, 'Creates missing folders.');
const prefix = defaulted(text, '', 'Lists only the paths that start with this.');
const source_hash = optional(text, 'The hash that the file must have.');
const transfer = {
  template: optional(text, '`jinja` renders `path` and `dest`, not the content.'),
  gzip: optional(anything, 'Has no effect: transfers are always compressed.'),
};

function within(context: Context, environment: string | undefined): Context {
  return environment ? { ...context, saltenv: environment } : context;
}

/** Nothing if there is no such file. */
function find(context: Context, args: SourceArgs & { path: string; saltenv?: string }): Source | undefined {
  const scope = within(context, args.saltenv);
  const place = parseTreeUrl(scope, args.path);
  const exists = place
    ? context.files.stat(place.saltenv, place.path)
    : isWebUrl(args.path) || inspect(args.path.replace(/^file:\/\//, ''), true);
  return exists ? chooseSource(scope, { ...args, source: args.path, hashOptional: true }) : undefined;
}

/** As in Salt, a `dest` that is a folder takes the file under its own name. */
function save(context: Context, content: Content, args: { path: string; dest: string; makedirs: boolean }): string {
  const intoFolder = args.dest.endsWith('/') || inspect(args.dest, true)?.isDirectory();
  const target = intoFolder ? join(args.dest, posix.basename(args.path.replace(/\?.*/, ''))) : args.dest;
  const real = resolveLinks(target);
  if (args.makedirs) makeFolders(context, dirname(real));
  context.host.beforeChange(real);
  writeAtomically(real, writableOf(content, target));
  return target;
}

function renderNames<T extends { path: string; dest: string; template?: string }>(context: Context, args: T): T {
  const render = (name: string): string => renderTemplate(context, { text: name, file: name }, args);
  return args.template ? { ...args, path: render(args.path), dest: render(args.dest) } : args;
}

function folderAt(context: Context, args: { path: string; saltenv?: string }): TreePlace {
  const place = parseTreeUrl(within(context, args.saltenv), args.path.replace(/(?<=\w)\/+$/, ''));
  if (!place) throw new PinchError(`'${args.path}' must be a salt:// address`);
  return place;
}

function listed(context: Context, args: { saltenv?: string; prefix: string }, kind: 'files' | 'folders'): string[] {
  const start = args.prefix.replace(/^\/|\/$/g, '');
  return context.files.list(args.saltenv || context.saltenv)[kind].filter((each) => each.startsWith(start));
}

function describeHash(context: Context, source: Source): Dict {
  const known = source.place && context.files.hash(source.place.saltenv, source.place.path);
  return dict({ hash_type: 'sha256', hsum: known ?? hashOf(source.content()) });
}

function textOf(source: Source | undefined): Value {
  return source ? decodeText(bytesOf(source.content())) : false;
}

export const cpModule: Module = {
  functions: [
    defineFunction({
      name: 'cp.envs',
      doc: 'The environments of the state tree.',
      params: {},
      run: (_, { files }) => [...files.environments()],
    }),
    defineFunction({
      name: 'cp.list_states',
      doc: 'The names of all SLS files.',
      params: { saltenv },
      run: (args, context) => listSls(context.files, args.saltenv || context.saltenv),
    }),
    defineFunction({
      name: 'cp.list_master',
      doc: 'The files of the state tree.',
      params: { saltenv, prefix },
      run: (args, context) => listed(context, args, 'files'),
    }),
    defineFunction({
      name: 'cp.list_master_dirs',
      doc: 'The folders of the state tree.',
      params: { saltenv, prefix },
      run: (args, context) => listed(context, args, 'folders'),
    }),
    defineFunction({
      name: 'cp.list_master_symlinks',
      doc: 'The symbolic links of the state tree, with where they point.',
      params: { saltenv, prefix },
      run(args, context) {
        const linkOf = (file: string): string | undefined =>
          context.files.stat(args.saltenv || context.saltenv, file)?.link;
        return dict(Object.fromEntries(listed(context, args, 'files').map((file) => [file, linkOf(file)])));
      },
    }),
    defineFunction({
      name: 'cp.get_file_str',
      doc: "A file's content, or `False` if there is no such file.",
      params: { path, saltenv },
      run: (args, context) => textOf(find(context, args)),
    }),
    defineFunction({
      name: 'cp.hash_file',
      doc: "A file's SHA-256 as `hsum`, or empty text if there is no such file.",
      params: { path, saltenv },
      run(args, context) {
        const source = find(context, args);
        return source ? describeHash(context, source) : '';
      },
    }),
    defineFunction({
      name: 'cp.cache_file',
      doc: 'The path of a local copy, which must not be changed, or `False` if there is no such file.',
      params: {
        path,
        saltenv,
        source_hash,
        verify_ssl: defaulted(flag, true, "Checks an HTTPS server's certificate."),
        use_etag: defaulted(flag, false, 'Fetches an HTTP address again only when its ETag changes.'),
      },
      run: (args, context) => find(context, args)?.path() ?? false,
    }),
    defineFunction({
      name: 'cp.cache_files',
      doc: 'Like `cp.cache_file`, for several files.',
      params: { paths: required(listOf(text), 'A list of addresses, or one text with commas.'), saltenv },
      run: (args, context) =>
        (args.paths.length === 1 ? args.paths.join().split(',') : args.paths).map(
          (each) => find(context, { ...args, path: each })?.path() ?? false,
        ),
    }),
    defineFunction({
      name: 'cp.get_file',
      doc: 'Copies a file onto the device. Returns its path there, or empty text if there is no such file.',
      params: { path, dest, saltenv, makedirs, ...transfer },
      run(written, context) {
        const args = renderNames(context, written);
        const source = find(context, args);
        return source ? save(context, source.content(), args) : '';
      },
    }),
    defineFunction({
      name: 'cp.get_url',
      doc: 'Fetches a file. Returns its path on the device, or `False` if there is no such file.',
      params: {
        path,
        dest: defaulted(
          anything,
          '',
          'Where to write it. Empty means the cache, and `None` returns the content instead.',
        ),
        saltenv,
        makedirs,
        source_hash,
      },
      run(args, context) {
        const source = find(context, args);
        if (!source || typeof args.dest !== 'string') return textOf(source);
        return args.dest === '' ? source.path() : save(context, source.content(), { ...args, dest: args.dest });
      },
    }),
    defineFunction({
      name: 'cp.get_template',
      doc: 'Renders a template into a file. Returns its path, or empty text if there is no such template.',
      params: { path, dest, template: defaulted(text, 'jinja', 'The template engine.'), saltenv, makedirs },
      rest: 'Keywords are variables for the template.',
      run(args, context, { keywords }) {
        const source = find(context, args);
        return source ? save(context, renderSource(context, source, args, keywords), args) : '';
      },
    }),
    defineFunction({
      name: 'cp.get_dir',
      doc: 'Copies a folder of the state tree into a folder on the device, and returns the paths of its files there.',
      params: { path: required(text, 'A `salt://` address.'), dest, saltenv, ...transfer },
      run(written, context) {
        const args = renderNames(context, written);
        const place = folderAt(context, args);
        context.files.prefetch([place]);
        const { files, folders } = context.files.list(place.saltenv, place.path);
        const targetOf = (each: string): string => join(args.dest, posix.relative(posix.dirname(place.path), each));
        for (const folder of folders) makeFolders(context, resolveLinks(targetOf(folder)));
        return files.map((file) => {
          const content = treeSource(context, file, { ...place, path: file }).content();
          return save(context, content, { path: file, dest: targetOf(file), makedirs: true });
        });
      },
    }),
  ],
};

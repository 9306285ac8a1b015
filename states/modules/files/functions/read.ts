// Functions that read what is in files.
import { defineFunction } from '../../../declare.ts';
import { defaulted, flag, optional, required, text } from '../../../params.ts';
import { run } from '../../../system/command.ts';
import { splitLines } from '../../../system/diff.ts';
import { inspect } from '../../../system/paths.ts';
import { globMatch } from '../../../text/glob.ts';
import { regexSearch } from '../../../text/regex.ts';
import { str } from '../../../values/print.ts';
import { dict } from '../../../values/value.ts';
import { filePath as path, showChanges } from '../arguments.ts';
import { hasChecksum, parseChecksum } from '../checksum.ts';
import { bytesOf, contentThroughLinks, describeChange, hashOf, sameContent } from '../content.ts';
import { withoutLeading } from '../edit.ts';
import { reportOf } from '../patch.ts';
import { chooseSource, hashParams, renderTemplate, resolveChecksum, templateParams } from '../source.ts';
import { expandGlob } from '../walk.ts';

export function textOf(path: string): string {
  return bytesOf(contentThroughLinks(path)).toString();
}

function fileHolds(path: string, holds: (content: string) => boolean): boolean {
  return inspect(path, true)?.isFile() === true && holds(textOf(path));
}

export const readFunctions = [
  defineFunction({
    name: 'file.read',
    doc: "A file's content.",
    params: { path, binary: defaulted(flag, false, 'Returns bytes, not text.') },
    run: ({ path, binary }) => (binary ? bytesOf(contentThroughLinks(path)) : textOf(path)),
  }),
  defineFunction({
    name: 'file.contains',
    doc: 'Whether a file holds some text.',
    params: { path, text: required(text, 'The text.') },
    run: ({ path, text }) => fileHolds(path, (content) => content.includes(text.trim())),
  }),
  defineFunction({
    name: 'file.contains_regex',
    doc: 'Whether a regular expression matches in any line of a file.',
    params: {
      path,
      regex: required(text, 'The expression.'),
      lchar: defaulted(text, '', 'Characters to take off the start of each line first.'),
    },
    run: ({ path, regex, lchar }) =>
      fileHolds(path, (content) => splitLines(content).some((line) => regexSearch(regex, withoutLeading(line, lchar)))),
  }),
  defineFunction({
    name: 'file.contains_glob',
    doc: "Whether a glob matches a file's whole content.",
    params: { path, glob_expr: required(text, 'The glob.') },
    run: ({ path, glob_expr }) => fileHolds(path, (content) => globMatch(glob_expr, content)),
  }),
  defineFunction({
    name: 'file.grep',
    doc: 'Runs `grep`, and returns its status and output.',
    params: { path: { ...path, doc: 'A file, or a glob.' }, pattern: required(text, 'The pattern.') },
    rest: 'Options for `grep`.',
    run({ path, pattern }, _context, { positional }) {
      const files = expandGlob(path);
      const options = positional.map((option) => str(option).trim());
      return reportOf(run(['grep', ...options, '-e', pattern, '--', ...(files.length > 0 ? files : [path])]));
    },
  }),
  defineFunction({
    name: 'file.get_hash',
    aliases: ['file.get_sum'],
    doc: "A file's hash.",
    params: { path, form: defaulted(text, 'sha256', 'The type of hash.') },
    run: ({ path, form }) => hashOf(contentThroughLinks(path), form),
  }),
  defineFunction({
    name: 'file.check_hash',
    doc: 'Whether a file has a hash.',
    params: { path, file_hash: required(text, 'The hash, or `type=hash`.') },
    run: ({ path, file_hash }) => hasChecksum(contentThroughLinks(path), parseChecksum(file_hash)),
  }),
  defineFunction({
    name: 'file.get_source_sum',
    doc: 'The type and digits of the hash that a `source_hash` stands for.',
    params: {
      file_name: optional(text, 'The name of the file that is being made.'),
      source: defaulted(text, '', 'The source.'),
      source_hash: required(text, hashParams.source_hash.doc),
      source_hash_name: hashParams.source_hash_name,
    },
    run(args, context) {
      const { type, hex } = resolveChecksum(context, args.source_hash, args.source, { ...args, name: args.file_name });
      return dict({ hash_type: type, hsum: hex });
    },
  }),
  defineFunction({
    name: 'file.get_diff',
    doc: 'The unified diff of two files, each local, salt:// or http(s)://.',
    params: {
      file1: required(text, 'The old file.'),
      file2: required(text, 'The new file.'),
      saltenv: optional(text, 'The environment of salt:// files.'),
      show_filenames: defaulted(flag, true, 'Names the files in the heading.'),
      show_changes: showChanges,
    },
    run({ file1, file2, saltenv, show_filenames, show_changes }, context) {
      const scope = { ...context, saltenv: saltenv ?? context.saltenv };
      const one = chooseSource(scope, { source: file1, hashOptional: true });
      const other = chooseSource(scope, { source: file2, hashOptional: true });
      if (sameContent(one.content(), other.content())) return '';
      if (!show_changes) return '<show_changes=False>';
      const diff = describeChange(one.content(), other.content());
      return show_filenames ? diff.replace(/^--- \n\+\+\+ /, () => `--- ${one.label}\n+++ ${other.label}`) : diff;
    },
  }),
  defineFunction({
    name: 'file.apply_template_on_contents',
    doc: 'Renders text as a template.',
    params: {
      contents: required(text, 'The template.'),
      ...templateParams,
      saltenv: optional(text, 'The environment.'),
    },
    run: (args, context) =>
      renderTemplate(
        { ...context, saltenv: args.saltenv ?? context.saltenv },
        { text: args.contents, file: 'contents' },
        args,
      ),
  }),
];

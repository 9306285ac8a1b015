import { join } from 'node:path';
import { defineState } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { defaulted, integer, optional, required, text } from '../../params.ts';
import { PLAIN_LOCALE, type RunResult, run, which } from '../../system/command.ts';
import { inspect, resolveLinks } from '../../system/paths.ts';
import { splitWords } from '../../text/shell.ts';
import { type Dict, dict } from '../../values/value.ts';
import { absolutePath, pathParam } from './arguments.ts';
import { hashParams, readSource, sourceList, templateParams, treeSources } from './source.ts';

const OUR_OPTIONS = /^(-[Nro]|--(forward|reject-file|output))/;

export function reportOf({ pid, status, stdout, stderr }: RunResult): Dict {
  return dict({ pid, retcode: status, stdout: stdout.trimEnd(), stderr: stderr.trimEnd() });
}

export const patch = defineState({
  name: 'file.patch',
  doc: 'Applies a patch to a file or directory, unless it is applied already. It needs the program `patch`.',
  params: {
    name: pathParam('The file or directory.'),
    source: required(sourceList, 'The patch.'),
    ...hashParams,
    ...templateParams,
    options: defaulted(text, '', 'Further options for `patch`.'),
    strip: defaulted(integer, 0, 'How many leading parts to take off the paths in the patch.'),
    reject_file: optional(absolutePath, 'Where the hunks that do not apply are saved.'),
  },
  sources: (args) => treeSources(args),
  check(args, context) {
    const { name, reject_file } = args;
    if (!which('patch')) throw new PinchError("the program 'patch' is not installed");
    const path = resolveLinks(name);
    const isFolder = inspect(path)?.isDirectory();
    if (isFolder === undefined) throw new PinchError(`${name} does not exist`);
    const options = splitWords(args.options);
    const taken = options.find((option) => OUR_OPTIONS.test(option));
    if (taken) throw new PinchError(`the option ${taken} cannot be given to file.patch`);
    const input = readSource(context, args);
    const target = isFolder ? ['--directory', path] : [path];
    const runPatch = (...more: string[]): RunResult =>
      run(['patch', '--reject-file=-', `--strip=${args.strip}`, ...options, ...more, ...target], {
        input,
        env: PLAIN_LOCALE,
      });

    const trial = runPatch('--dry-run', '--forward', '--batch', '--quoting-style=literal');
    if (trial.status !== 0) {
      if (runPatch('--dry-run', '--reverse', '--force').status === 0) return { comment: `${name} is patched already` };
      if (reject_file !== undefined && !context.test) {
        const rejects = resolveLinks(reject_file);
        context.host.beforeChange(rejects);
        runPatch('--forward', '--batch', '--output=/dev/null', `--reject-file=${rejects}`);
      }
      throw new PinchError(
        `the patch does not apply, and nothing was changed\n${trial.stdout}${trial.stderr}`.trimEnd(),
      );
    }
    return {
      comment: `${name} would be patched`,
      changes: reportOf(trial),
      apply() {
        const named = trial.stdout.matchAll(/^checking (?:file|symbolic link) (.*?)(?: \(renamed from (.*)\))?$/gm);
        const files = isFolder ? [...named].flatMap((match) => match.slice(1).filter(Boolean)) : [''];
        for (const file of files) context.host.beforeChange(join(path, file));
        const result = runPatch('--forward', '--batch');
        const comment = `${name} ${result.status === 0 ? 'was' : 'could not be'} patched`;
        return { result: result.status === 0, comment, changes: reportOf(result) };
      },
    };
  },
});

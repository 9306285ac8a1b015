// `class_mappings`: classes that nodes get by their names.
import { PinchError } from '../../states/errors.ts';
import { globMatch } from '../../states/text/glob.ts';
import { regexSearch } from '../../states/text/regex.ts';
import { splitWords } from '../../states/text/shell.ts';

/** Each line is a glob or a `/regex/`, and then classes. After a regex, `\\1` in a class stands for a group. */
export function mappedClasses(mappings: readonly string[], name: string): string[] {
  return mappings.flatMap((line) => {
    if (!line.startsWith('/')) {
      const [glob = '', ...classes] = splitWords(line);
      return globMatch(glob, name) ? classes : [];
    }
    const [, pattern, rest = ''] = /^\/((?:\\.|[^\\/])*)\/(.*)$/s.exec(line) ?? [];
    if (pattern === undefined) throw new PinchError(`the class mapping '${line}' lacks its closing slash`);
    const match = regexSearch(pattern.replace(/\\([\\/])/g, '$1'), name);
    if (!match) return [];
    return splitWords(rest).map((each) =>
      each.replace(
        /\\(\d+)|\\g<(\w+)>/g,
        (_, number, group) => match[Number(number ?? group)] ?? match.groups?.[group] ?? '',
      ),
    );
  });
}

// Arguments that end up in a line of a system file or in a command, where they must not become syntax.
import { type Kind, listOf, text } from '../../params.ts';

export function matching(name: string, pattern: RegExp): Kind<string> {
  return {
    name,
    read(value) {
      const read = text.read(value);
      return read !== undefined && pattern.test(read) ? read : undefined;
    },
  };
}

export const oneLine = matching('one line of text', /^[^\r\n\0]*$/);
export const word = matching("one word that does not start with '-'", /^[^\s\0#-][^\s\0#]*$/);
export const absolutePath = matching('an absolute path', /^\/[^\n\0]*$/);

/** A list, or one text with commas. */
export function commaList(item: Kind<string>): Kind<string[]> {
  const list = listOf(item);
  const split = (value: string): string[] => value.split(',').flatMap((each) => each.trim() || []);
  return { name: list.name, read: (value) => list.read(typeof value === 'string' ? split(value) : value) };
}

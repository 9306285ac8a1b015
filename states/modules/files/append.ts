import { defineState, type Plan, type StateContext } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { type ArgsOf, anything, defaulted, flag, listOf, optional } from '../../params.ts';
import { unifiedDiff } from '../../system/diff.ts';
import { resolveLinks } from '../../system/paths.ts';
import { encodeText } from '../../system/text-file.ts';
import { str } from '../../values/print.ts';
import { dict } from '../../values/value.ts';
import { makedirs, pathParam } from './arguments.ts';
import { openIfExists, plainLines, TextFile, unchanged, withFinalNewline } from './edit.ts';
import { ensureParent } from './ownership.ts';
import { pieceParams, pieceSources, readPieces } from './pieces.ts';

const params = {
  name: pathParam('The file. It is created if it is missing.'),
  text: optional(listOf(anything), 'The text. Each item of a list is looked for by itself.'),
  makedirs,
  ...pieceParams,
};

/** Whether whole lines of `content` hold the words of `piece`, however they are spaced. */
export function holdsWords(content: string, piece: string): boolean {
  const words = piece.match(/\S+/g) ?? [];
  const [first] = words;
  if (first === undefined) return /(?:^|\n)[^\S\n]*(?:\n|$)/.test(content);
  const space = /\s*/y;
  const skipSpace = (from: number): number => {
    space.lastIndex = from;
    space.test(content);
    return space.lastIndex;
  };
  const matchesAt = (start: number): boolean => {
    let end = start;
    for (const word of words) {
      end = skipSpace(end);
      if (!content.startsWith(word, end)) return false;
      end += word.length;
    }
    const next = skipSpace(end);
    return next === content.length || content.slice(end, next).includes('\n');
  };
  for (const { index } of content.matchAll(/(?<=^|\n)[^\S\n]*\S/g)) if (matchesAt(index)) return true;
  return false;
}

function joinLines(pieces: readonly string[]): string {
  return pieces.flatMap((piece) => plainLines(piece).map((line) => `${line}\n`)).join('');
}

function planAddition(
  args: ArgsOf<typeof params>,
  context: StateContext,
  add: (before: string, pieces: string[]) => string,
  describe: (file: TextFile, after: string) => string,
): Plan {
  const { name } = args;
  const fromSources = readPieces(context, args);
  const pieces = fromSources.length > 0 ? fromSources : args.text?.filter((item) => item !== null).map(str);
  if (!pieces || args.text?.[0] === null) throw new PinchError("give 'text', 'source' or 'sources'");
  const existing = openIfExists(name);
  const file = existing ?? new TextFile(name, resolveLinks(name));
  const after = add(file.text, pieces);
  if (existing && after === file.text) return unchanged(name);
  const changes = dict({ diff: describe(file, after) || undefined });
  return {
    comment: `File ${name} would be ${existing ? 'edited' : 'created'}`,
    changes: existing ? changes : dict({ new: name }),
    apply() {
      ensureParent(context, file.path, args.makedirs);
      file.save(context, after);
      return { comment: `File ${name} was ${existing ? 'edited' : 'created'}`, changes };
    },
  };
}

/** This state's diff, in Salt, ignores line ends and has a blank line after each heading. */
function appendDiff(file: TextFile, after: string): string {
  const diff = unifiedDiff(joinLines([file.text]), joinLines([after]));
  return encodeText(diff.replace(/^--- \n\+\+\+ \n(.*)\n/, '--- \n\n+++ \n\n$1\n\n').slice(0, -1)).toString();
}

export const append = defineState({
  name: 'file.append',
  doc: 'Adds text at the end of a file, unless the file holds it somewhere.',
  params: { ...params, ignore_whitespace: defaulted(flag, true, 'Text counts as present however it is spaced.') },
  sources: (args) => pieceSources(args),
  check(args, context) {
    const add = (before: string, pieces: string[]): string => {
      const isPresent = (piece: string): boolean =>
        args.ignore_whitespace ? holdsWords(before, piece) : before.includes(piece);
      const added = joinLines(pieces.filter((piece) => !isPresent(piece)));
      return added === '' ? before : withFinalNewline(before) + added;
    };
    return planAddition(args, context, add, appendDiff);
  },
});

export const prepend = defineState({
  name: 'file.prepend',
  doc: 'Adds text at the start of a file, unless the file holds it somewhere.',
  params: { ...params, header: defaulted(flag, false, 'The text counts as present only at the very start.') },
  sources: (args) => pieceSources(args),
  check(args, context) {
    const add = (before: string, pieces: string[]): string => {
      if (!args.header) return joinLines(pieces.filter((piece) => !holdsWords(before, piece))) + before;
      return joinLines([before]).startsWith(joinLines(pieces)) ? before : joinLines(pieces) + before;
    };
    return planAddition(args, context, add, (file, after) => file.diff(after));
  },
});

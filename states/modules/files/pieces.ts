// The sources of the states that add text to a file.
import type { Context } from '../../context.ts';
import { PinchError } from '../../errors.ts';
import { type ArgsOf, defaulted, listOf, optional, text } from '../../params.ts';
import { decodeText } from '../../system/text-file.ts';
import { atMostOne, textOrOff } from './arguments.ts';
import { readSource, type SourceArgs, templateParams, treeSources } from './source.ts';

export const pieceParams = {
  source: optional(text, 'A salt://, http(s):// or local file that holds the text.'),
  source_hash: optional(text, "The source's hash."),
  sources: optional(listOf(text), 'Several such files, which are all used.'),
  source_hashes: optional(listOf(text), 'Their hashes.'),
  ...templateParams,
  template: defaulted(textOrOff, 'jinja', 'How a source is rendered.'),
};

type Args = ArgsOf<typeof pieceParams>;

function requestsOf({ source, source_hash, sources, source_hashes }: Args): SourceArgs[] {
  if (source) return [{ source, source_hash }];
  return sources?.map((each, index) => ({ source: each, source_hash: source_hashes?.[index] })) ?? [];
}

export function pieceSources(args: Args): string[] {
  return requestsOf(args).flatMap(treeSources);
}

export function readPieces(context: Context, args: Args): string[] {
  atMostOne({ source: args.source, sources: args.sources?.[0] });
  return requestsOf(args).map((request) => {
    const piece = decodeText(readSource(context, { ...args, ...request, hashOptional: true }));
    if (piece === '') throw new PinchError('a source gave no text');
    return piece;
  });
}

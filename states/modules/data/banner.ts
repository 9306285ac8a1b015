import { defineFunction } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { wrap } from '../../jinja/filters/layout.ts';
import { defaulted, flag, integer, optional, text } from '../../params.ts';

const MAX_WIDTH = 1000;

export const banner = defineFunction({
  name: 'slsutil.banner',
  doc: 'A framed comment that warns against editing a managed file.',
  params: {
    width: defaulted(integer, 72, 'The width of the frame.'),
    commentchar: defaulted(text, '#', 'What starts a comment line.'),
    borderchar: defaulted(text, '#', 'The character of the top and bottom lines.'),
    blockstart: optional(text, 'A line before the frame, such as `/*`.'),
    blockend: optional(text, 'A line after the frame.'),
    title: defaulted(text, 'MANAGED BY PINCH - DO NOT EDIT', 'The centred heading.'),
    text: defaulted(text, 'The next state run will undo any change that is made here by hand.', 'The paragraph.'),
    newline: defaulted(flag, false, 'Ends with a newline.'),
  },
  run(args) {
    const { width, commentchar: mark } = args;
    const [left, right] = [mark.trimEnd(), mark.trim()];
    const room = width - left.length - right.length - 2;
    if (room < 1 || width > MAX_WIDTH) throw new PinchError(`a banner cannot be ${width} characters wide`);
    const border = mark + args.borderchar.charAt(0).repeat(room + 2) + right;
    const spacer = mark + ''.padEnd(width - 2 * mark.length) + mark;
    const framed = (line: string): string => `${left} ${line.padEnd(room)} ${right}`;
    // Python gives an odd space to the left when the width is odd.
    const centred = (line: string): string => ' '.repeat((room - line.length + (room % 2)) >> 1) + line;
    const linesOf = (paragraph: string): string[] =>
      wrap(paragraph.replace(/[\t-\r]/g, ' '), { width: room, breaksLongWords: true, breaksAtHyphens: true });
    const title = linesOf(args.title).map(centred).map(framed);
    const lines = [
      args.blockstart,
      border,
      spacer,
      ...title,
      spacer,
      ...linesOf(args.text).map(framed),
      border,
      args.blockend,
    ];
    return lines.filter((line) => line !== undefined).join('\n') + (args.newline ? '\n' : '');
  },
});

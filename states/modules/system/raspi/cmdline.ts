// The kernel's command line: the first line of cmdline.txt.
import { PinchError } from '../../../errors.ts';

/** What a 32-bit kernel takes. The firmware adds words of its own on top. */
const LONGEST_LINE = 1023;
const REPEATABLE = [
  'console',
  'video',
  'cgroup_enable',
  'cgroup_disable',
  'systemd.mask',
  'systemd.wants',
  'systemd.setenv',
];

/** The kernel takes `-` and `_` in a name for the same. */
function nameOf(word: string): string {
  return word.replace(/=.*/, '').replaceAll('-', '_');
}

/** Words that replace each other have one slot. A console or display has a slot to itself. */
function slotOf(word: string): string {
  return REPEATABLE.includes(nameOf(word)) ? word.replace(/[,:].*/, '') : nameOf(word);
}

/** A word in `absent` that has no `=` stands for that name with any value. */
export function withWords(
  lines: readonly string[],
  present: readonly string[],
  absent: readonly string[],
): readonly string[] {
  const [line = '', ...others] = lines;
  const all: string[] = line.match(/(?:"[^"]*"|\S)+/g) ?? [];
  // What follows `--` is for init.
  const forInit = all.includes('--') ? all.slice(all.indexOf('--')) : [];
  const isUnwanted = (word: string): boolean =>
    absent.some((each) => (each.includes('=') ? each === word : nameOf(each) === nameOf(word)));
  let words = all.slice(0, all.length - forInit.length).filter((word) => present.includes(word) || !isUnwanted(word));
  for (const wanted of present) {
    const isRival = (word: string): boolean => slotOf(word) === slotOf(wanted) && !present.includes(word);
    const first = words.includes(wanted) ? -2 : words.findIndex(isRival);
    words =
      first === -1
        ? [...words, wanted]
        : words.flatMap((word, index) => (index === first ? wanted : isRival(word) ? [] : word));
  }
  const edited = [...words, ...forInit].join(' ');
  if (edited === all.join(' ')) return lines;
  if (!words.some((word) => word.startsWith('root=')))
    throw new PinchError("without 'root=' on its first line, the device would not boot");
  if (Buffer.byteLength(edited) > LONGEST_LINE)
    throw new PinchError(`the kernel would cut the line at ${LONGEST_LINE} characters`);
  return [edited, ...others];
}

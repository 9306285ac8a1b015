// Tar archives, through GNU tar, which every Debian has and which knows each compression by its content.
import { PinchError } from '../../../errors.ts';
import { commandFailure, PLAIN_LOCALE, run, runOrFail } from '../../../system/command.ts';
import { splitWords } from '../../../text/shell.ts';
import { plainLines } from '../edit.ts';
import { type Archive, expansionLimit, type Member, tooLarge } from './members.ts';

const RECORD_BYTES = 10_240;
const KILLED = 137;
const LISTED = /^(.)\S+ +\S+ +([\d,]+) .*?"((?:[^"\\]|\\.)*)"\/?(?: link to "((?:[^"\\]|\\.)*)")?/;
const ESCAPES: Readonly<Record<string, string>> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };
/** These look at the destination, or change it, and tar never sees it. */
const UNSUPPORTED = /^(-[a-zA-Z]*[kCP]|--(keep-old|keep-newer|skip-old|directory|absolute-names|backup))/;

function unquote(quoted: string): string {
  const bytes = quoted.replace(/\\([0-7]{3}|.)/g, (_, code: string) =>
    code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code),
  );
  return Buffer.from(bytes, 'latin1').toString();
}

/** A first word without a dash is a bundle of letters, as in `tar xzf`. */
function readOptions(given: string): string[] {
  const options = splitWords(given).map((word, index) =>
    index === 0 && !word.startsWith('-') ? `-${word.replace(/[xf]/g, '')}` : word,
  );
  const refused = options.find((option) => UNSUPPORTED.test(option));
  if (refused) throw new PinchError(`the tar option ${refused} is not supported`);
  return options
    .map((option) => option.replace(/^-[a-zA-Z]+$/, (letters) => letters.replace(/[xv]/g, '')))
    .filter((option) => option !== '-' && option !== '--verbose');
}

export function tarArchive(path: string, size: number, given: string | undefined): Archive {
  const options = readOptions(given ?? '');
  const tar = (...action: string[]): string[] => ['tar', '--force-local', '--file', path, ...action, ...options];
  const env = { ...PLAIN_LOCALE, LC_ALL: 'C', TAR_OPTIONS: undefined };
  return {
    list() {
      const limit = expansionLimit(size);
      // Even listing a bomb takes hours, so tar is stopped once it has read as much as the limit.
      const fuse = [`--checkpoint=${Math.ceil(limit / RECORD_BYTES)}`, '--checkpoint-action=exec=kill -9 $PPID'];
      const argv = tar(
        '--list',
        '--verbose',
        '--absolute-names',
        '--numeric-owner',
        '--quoting-style=c',
        '--show-transformed-names',
        ...fuse,
      );
      const result = run(argv, { env });
      if (result.status === KILLED) throw tooLarge(limit);
      if (result.status !== 0) throw commandFailure(argv, result);
      return plainLines(result.stdout).map(readMember);
    },
    unpack(folder, members) {
      const printed = runOrFail(tar('--extract', '--verbose', '--quoting-style=escape'), { cwd: folder, env });
      return given === undefined
        ? members.map(({ name }) => name.replace(/\/$/, ''))
        : plainLines(printed).map(unquote);
    },
  };
}

function readMember(line: string): Member {
  const [, type, size, name, sameAs] = LISTED.exec(line) ?? [];
  if (name === undefined) throw new PinchError(`cannot read this line of tar's listing: ${line}`);
  const kind = type === 'd' ? 'folder' : type === 'l' ? 'link' : 'file';
  return { kind, name: unquote(name), size: Number(size) || 0, sameAs: sameAs && unquote(sameAs) };
}

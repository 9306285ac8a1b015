// What the states and functions that edit a text file in place share.
import type { Context } from '../../context.ts';
import type { Outcome, Plan } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { type Attributes, writeAtomically } from '../../system/atomic.ts';
import { inspect, resolveLinks } from '../../system/paths.ts';
import { decodeText, encodeText } from '../../system/text-file.ts';
import { type Dict, dict, type Value } from '../../values/value.ts';
import { bytesOf, contentAt, describeChange, isBinary } from './content.ts';
import { attributesOf } from './ownership.ts';

/** A text file as it was read. An edit never sees a byte-order mark, and never loses one. */
export class TextFile {
  readonly text: string;
  private readonly mark: string;

  /** `path` is resolved. Without `bytes`, it is a file that is yet to be made. */
  constructor(
    readonly name: string,
    readonly path: string,
    private readonly bytes: Buffer = Buffer.alloc(0),
  ) {
    const whole = decodeText(bytes);
    this.mark = whole.startsWith('\ufeff') ? '\ufeff' : '';
    this.text = whole.slice(this.mark.length);
  }

  diff(after: string): string {
    return describeChange(this.bytes, encodeText(this.mark + after));
  }

  /** A backup is no more readable than the file was. */
  save(context: Context, after: string, backupSuffix = '', attributes: Attributes = {}): void {
    const found = inspect(this.path);
    if (backupSuffix && found) {
      context.host.beforeChange(this.path + backupSuffix);
      writeAtomically(this.path + backupSuffix, this.bytes, attributesOf(found));
    }
    context.host.beforeChange(this.path);
    writeAtomically(this.path, encodeText(this.mark + after), attributes);
  }
}

export function openIfExists(name: string): TextFile | undefined {
  const path = resolveLinks(name);
  if (!inspect(path)) return undefined;
  const bytes = bytesOf(contentAt(path));
  if (isBinary(bytes)) throw new PinchError(`${name} is binary or UTF-16, and cannot be edited as text`);
  return new TextFile(name, path, bytes);
}

export function openText(name: string): TextFile {
  const file = openIfExists(name);
  if (!file) throw new PinchError(`${name} does not exist`);
  return file;
}

export interface EditOptions {
  readonly backup?: string;
  readonly show_changes?: boolean;
}

export function unchanged(name: string): Outcome {
  return { comment: `File ${name} needs no change` };
}

export function planEdit(context: Context, file: TextFile, after: string, options: EditOptions, changes?: Dict): Plan {
  if (after === file.text) return unchanged(file.name);
  return {
    comment: `File ${file.name} would be edited`,
    changes: changes ?? dict({ diff: options.show_changes === false ? true : file.diff(after) }),
    apply() {
      file.save(context, after, options.backup);
      return { comment: `File ${file.name} was edited` };
    },
  };
}

/** For an execution function. Returns the diff, or without `show_changes` whether there is one. */
export function runEdit(
  context: Context,
  file: TextFile,
  after: string,
  options: EditOptions & { dry_run?: boolean },
): Value {
  const changed = after !== file.text;
  if (changed && !options.dry_run) file.save(context, after, options.backup);
  return options.show_changes === false ? changed : file.diff(after);
}

/** Without their ends. */
export function plainLines(text: string): string[] {
  const lines = text.split(/\r\n|[\r\n]/);
  return lines.at(-1) === '' ? lines.slice(0, -1) : lines;
}

/** Python's `lstrip`. */
export function withoutLeading(text: string, characters: string): string {
  let start = 0;
  while (start < text.length && characters.includes(text.charAt(start))) start += 1;
  return text.slice(start);
}

export function withFinalNewline(text: string, newline = '\n'): string {
  return text === '' || text.endsWith('\n') ? text : text + newline;
}

// Small private JSON files that carry a format version.
import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { codeOf, messageOf, PinchError } from '../errors.ts';
import { writeAtomically } from './atomic.ts';

const FORMAT = 1;

/** The file is from a newer Pinch, and must be left as it is. */
export class NewerFormat extends PinchError {
  constructor(file: string, found: number, known: number) {
    super(`it has format ${found}, and this Pinch reads up to ${known}: upgrade Pinch`, { file });
  }
}

export function readRecord<T extends object>(file: string): T | undefined {
  let record: { format?: number } & T;
  try {
    record = JSON.parse(readFileSync(file, 'utf8'));
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    // A parser's message would quote the content, which may be a key.
    throw new PinchError(error instanceof SyntaxError ? 'it is damaged' : messageOf(error), { file });
  }
  if (typeof record?.format !== 'number') throw new PinchError('it is damaged', { file });
  if (record.format > FORMAT) throw new NewerFormat(file, record.format, FORMAT);
  return record;
}

/** For what can be done without. A file of a newer format is still refused. */
export function readUnlessDamaged<T extends object>(file: string): T | undefined {
  try {
    return readRecord<T>(file);
  } catch (error) {
    if (error instanceof NewerFormat) throw error;
    return undefined;
  }
}

/** It never replaces a file of a newer format. */
export function writeRecord<T extends object>(file: string, record: T): void {
  readUnlessDamaged(file);
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeAtomically(file, JSON.stringify({ ...record, format: FORMAT }), { mode: 0o600 });
}

/** It never removes a file of a newer format. */
export function removeRecord(file: string): void {
  readUnlessDamaged(file);
  rmSync(file, { force: true });
}

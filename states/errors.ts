export interface Location {
  readonly file: string;
  /** Counted from 1. */
  readonly line?: number;
}

/** A fault in the user's input or on the device. It is shown as one message, never with a stack. */
export class PinchError extends Error {
  constructor(
    readonly reason: string,
    readonly location?: Location,
  ) {
    super(location ? `${describeLocation(location)}: ${reason}` : reason);
  }
}

/** A file or answer that a run needs could not be fetched. It ends the run, which may be tried again. */
export class InputUnavailable extends PinchError {}

/** Whether an error may be reported and got past. A bug may not, and neither may missing input. */
export function isReportable(error: unknown): error is PinchError {
  return error instanceof PinchError && !(error instanceof InputUnavailable);
}

export function describeLocation({ file, line }: Location): string {
  return line === undefined ? file : `${file}:${line}`;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

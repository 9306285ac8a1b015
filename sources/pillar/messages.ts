import { InputUnavailable, type Location, PinchError } from '../../states/errors.ts';

/** What these quote is a name. Anything else that is quoted could be a value, and so could all that follows it. */
const NAME_OR_QUOTE =
  /((?:function|filter|test|tag|renderer|argument|template|macro|named|environment|decrypt|YAML: the key|you mean) '[\w.:/-]+'|'[\w.]+' is undefined)|(?<!\w)b?['"].*/g;

/** The reason of a held device is shown to people who may not read pillar, so it keeps the place but no values. */
export function withoutValues(error: unknown, fallback: Location): unknown {
  if (!(error instanceof PinchError) || error instanceof InputUnavailable) return error;
  const [reason = ''] = error.reason.split('\n');
  return new PinchError(
    reason.replace(NAME_OR_QUOTE, (_, name) => name ?? '…'),
    error.location ?? fallback,
  );
}

/** Without a listener, an error ends the compilation. With one, the part that failed counts as `fallback`. */
export function tolerating<T>(onError: ((message: string) => void) | undefined, fallback: T, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (!onError || !(error instanceof PinchError)) throw error;
    onError(error.message);
    return fallback;
  }
}

import { InputUnavailable, type Location, PinchError } from '../../states/errors.ts';

/** What these quote is a name in the source. Anything else that is quoted could be a value. */
const NAMES =
  /(?:function|filter|test|tag|renderer|attribute|argument|template|variable|key) '[\w.:/-]+'|'[\w.]+' is undefined/;

/** The reason of a held device is shown to people who may not read pillar, so it keeps the place but no values. */
export function withoutValues(error: unknown, fallback: Location): unknown {
  if (!(error instanceof PinchError) || error instanceof InputUnavailable) return error;
  const [reason = ''] = error.reason.split('\n');
  const quoted = new RegExp(`(${NAMES.source})|(?<!\\w)['"].*`, 'g');
  return new PinchError(
    reason.replace(quoted, (_, name) => name ?? '…'),
    error.location ?? fallback,
  );
}

import type { Context } from '../context.ts';
import { type Location, PinchError } from '../errors.ts';
import { str } from '../values/print.ts';
import { isDict } from '../values/value.ts';
import { compileTarget, type Matcher } from './target.ts';

interface Options {
  /** Stands in for the device's own ID. */
  readonly id?: string;
  readonly delimiter?: string;
  /** Where the target is written. */
  readonly location?: Location;
}

/** For top files and templates. As in Salt, what is malformed is logged and matches nothing. */
export function matchesThisDevice(
  context: Context,
  target: string | readonly string[],
  type: string,
  { id, delimiter, location }: Options = {},
): boolean {
  const nodegroups = context.opts.get('nodegroups');
  const complain = ({ reason }: PinchError): void =>
    context.log.error(new PinchError(`${reason}; it matches nothing`, location).message);
  let matches: Matcher;
  try {
    matches = compileTarget(target, type, {
      nodegroups: isDict(nodegroups) ? nodegroups : undefined,
      delimiter,
      onBadWord: complain,
    });
  } catch (error) {
    if (!(error instanceof PinchError)) throw error;
    complain(error);
    return false;
  }
  return matches({
    id: id ?? str(context.opts.get('id') ?? ''),
    get grains() {
      return context.grains;
    },
    get pillar() {
      return context.pillar;
    },
  });
}

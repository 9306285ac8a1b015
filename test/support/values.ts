// Arbitrary values and hostile text, for property tests.
import * as fc from 'fast-check';
import { PinchError } from '../../states/errors.ts';
import { float } from '../../states/values/value.ts';

export const SEEDED = { seed: 20, numRuns: 500 };

export function textOf(pieces: string[], maxLength = 12) {
  return fc.array(fc.constantFrom(...pieces), { maxLength }).map((list) => list.join(''));
}

const awkwardText = textOf(
  [...'a \n\t:#-\'"\\[,?~é🌡', 'yes', '0644', '1.5', '---', '<<', 'a longer run of words '],
  20,
);

export const anyValue = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(
      awkwardText,
      fc.boolean(),
      fc.constant(null),
      fc.integer(),
      fc.double().map(float),
      fc.constant(10n ** 20n),
    ),
    fc.array(tie('value'), { maxLength: 4 }),
    fc.array(fc.tuple(awkwardText, tie('value')), { maxLength: 4 }).map((entries) => new Map(entries)),
  ),
})).value;

/** Whether the action ends with a result or a `PinchError`, and not with a crash. */
export function endsCleanly(action: () => unknown): boolean {
  try {
    action();
    return true;
  } catch (error) {
    return error instanceof PinchError;
  }
}

// A tool that names a function which no device has gets one error, instead of a job that fails everywhere.
import { PinchError } from '../../../states/errors.ts';
import { didYouMean } from '../../../states/suggest.ts';
import type { Master } from '../../master.ts';

export class KnownFunctions {
  private builtIn: readonly string[] | undefined;

  constructor(private readonly parts: Pick<Master, 'sources'>) {}

  async require(fun: string): Promise<void> {
    const { sources } = this.parts;
    this.builtIn ??= await sources.call('builtInFunctions');
    if (this.builtIn.includes(fun)) return;
    // While the sources are broken, the device may still have the module in its publication.
    const mayBeCustom = await sources
      .snapshot()
      .then((snapshot) => sources.call('hasCustomFunctions', snapshot))
      .catch(() => true);
    if (!mayBeCustom) throw new PinchError(`there is no function '${fun}'${didYouMean(fun, this.builtIn)}`);
  }
}

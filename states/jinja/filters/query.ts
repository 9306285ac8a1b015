import { search } from 'jmespath';
import { messageOf } from '../../errors.ts';
import { loadJson } from '../../formats/json.ts';
import { toPlain } from '../../values/pack.ts';
import { walkWithinLimits } from '../limits.ts';
import { ArgumentError, type Builtins, takes } from '../python/builtin.ts';
import { defined, expectText } from '../python/convert.ts';

export const QUERY_FILTERS: Builtins = {
  json_query: takes('expr', (data, query) => {
    walkWithinLimits(data, defined);
    const [plainData, expression] = [toPlain(data), expectText(query)];
    try {
      // The way through JSON text drops any JavaScript function that a query such as `constructor` finds.
      return loadJson(JSON.stringify(search(plainData, expression)) ?? 'null', 'json_query');
    } catch (error) {
      throw new ArgumentError(messageOf(error));
    }
  }),
};

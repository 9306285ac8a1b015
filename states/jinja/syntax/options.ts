import { PinchError } from '../../errors.ts';
import { str } from '../../values/print.ts';
import { type Dict, isDict, truthy } from '../../values/value.ts';

const DEFAULTS = {
  block_start_string: '{%',
  block_end_string: '%}',
  variable_start_string: '{{',
  variable_end_string: '}}',
  comment_start_string: '{#',
  comment_end_string: '#}',
  line_statement_prefix: '',
  line_comment_prefix: '',
  newline_sequence: '\n',
  trim_blocks: false,
  lstrip_blocks: false,
  keep_trailing_newline: false,
};

export type SyntaxOptions = Readonly<typeof DEFAULTS>;

export const DEFAULT_SYNTAX: SyntaxOptions = DEFAULTS;

/** Reads `jinja_sls_env` or `jinja_env`, and the two older switches that count for both. */
export function syntaxOptions(opts: Dict, forSls: boolean, warn: (message: string) => void): SyntaxOptions {
  const setting = forSls ? 'jinja_sls_env' : 'jinja_env';
  const given = opts.get(setting);
  const changes: Record<string, string | boolean> = {};
  for (const [key, value] of isDict(given) ? given : []) {
    const name = str(key).toLowerCase();
    if (!Object.hasOwn(DEFAULTS, name)) warn(`${setting} has no option '${name}'`);
    else if (typeof DEFAULTS[name as keyof SyntaxOptions] === 'boolean') changes[name] = truthy(value);
    else if (truthy(value)) changes[name] = str(value);
  }
  if (truthy(opts.get('jinja_trim_blocks'))) changes.trim_blocks = true;
  if (truthy(opts.get('jinja_lstrip_blocks'))) changes.lstrip_blocks = true;
  if (Object.keys(changes).length === 0) return DEFAULTS;
  const options = { ...DEFAULTS, ...changes };
  if (!/^(?:\r?\n|\r)$/.test(options.newline_sequence)) {
    throw new PinchError(`${setting}: newline_sequence must be "\\n", "\\r\\n" or "\\r", in double quotes`);
  }
  return options;
}

// A parser counts the lines that Jinja produced. People need the file and line that they wrote.
import type { Location } from '../errors.ts';
import { lineOf } from '../formats/yaml.ts';
import type { Dict, Key, Value } from '../values/value.ts';

export type Locate = (container: Dict | Value[], key: Key) => Location;

/** Gives the origin of a line of the parsed text. */
export type Trace = (line: number) => Location | undefined;

const traces = new WeakMap<object, Trace>();

export function rememberTrace(data: Value, trace: Trace | undefined): void {
  if (trace && typeof data === 'object' && data !== null) traces.set(data, trace);
}

/** Finds the keys and items of what `renderSls` returned in the templates that they came from. */
export function locator(data: Value, file: string): Locate {
  const trace = typeof data === 'object' && data !== null ? traces.get(data) : undefined;
  return (container, key) => new LazyLocation(file, container, key, trace);
}

/** Few locations are ever shown, so each is worked out only then. */
class LazyLocation implements Location {
  constructor(
    private readonly rendered: string,
    private readonly container: Dict | Value[],
    private readonly key: Key,
    private readonly trace?: Trace,
  ) {}

  get file(): string {
    return this.find().file;
  }

  get line(): number | undefined {
    return this.find().line;
  }

  private find(): Location {
    const line = lineOf(this.container, this.key);
    return (line === undefined ? undefined : this.trace?.(line)) ?? { file: this.rendered, line };
  }
}

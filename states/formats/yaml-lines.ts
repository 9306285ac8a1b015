// The lines of loaded keys and items. They sit in a private field on the mapping or list itself, where nothing else
// sees them; a WeakMap would make loading half as slow again.
import type { Dict, Key, Value } from '../values/value.ts';

type Container = Dict | Value[];

class Existing {
  constructor(container: Container) {
    // biome-ignore lint/correctness/noConstructorReturn: this puts a subclass's fields on the container
    return container;
  }
}

export class Lines extends Existing {
  /** Keys and their lines, alternating: cheap to record, and indexed only when someone asks. */
  readonly #places: readonly Key[];
  #index: Map<Key | undefined, Key | undefined> | undefined;

  constructor(container: Container, places: readonly Key[]) {
    super(container);
    this.#places = places;
  }

  static find(container: object, key: Key): number | undefined {
    if (!(#places in container)) return undefined;
    if (!container.#index) {
      const places = container.#places;
      container.#index = new Map();
      for (let at = 0; at < places.length; at += 2) container.#index.set(places[at], places[at + 1]);
    }
    return container.#index.get(key) as number | undefined;
  }
}

import type { ObjectKey } from "../kube/object.ts";
import { Multimap } from "./multimap.ts";

/** For each named index, the values under which an object is found. */
export type Indexes<A, Name extends string> = Readonly<Record<Name, (object: A) => ReadonlyArray<string>>>;

/** Objects by key, and by named indexes. */
export class IndexedMap<A, Name extends string> {
  readonly #objects = new Map<ObjectKey, A>();
  readonly #indexes = new Map<string, { valuesOf: (object: A) => ReadonlyArray<string>; keys: Multimap }>();

  constructor(indexes: Indexes<A, Name> | undefined) {
    for (const name in indexes) this.#indexes.set(name, { valuesOf: indexes[name], keys: new Multimap() });
  }

  get = (key: ObjectKey): A | undefined => this.#objects.get(key);
  keys = (): Array<ObjectKey> => [...this.#objects.keys()];
  values = (): Array<A> => [...this.#objects.values()];
  keysByIndex = (name: Name, value: string): Array<ObjectKey> =>
    this.#indexes.get(name)?.keys.get(value) ?? [];
  byIndex = (name: Name, value: string): Array<A> =>
    this.keysByIndex(name, value).map((key) => this.#objects.get(key) as A);

  /** `undefined` removes the key. */
  set(key: ObjectKey, object: A | undefined): void {
    const previous = this.#objects.get(key);
    for (const { valuesOf, keys } of this.#indexes.values()) {
      if (previous !== undefined) for (const value of valuesOf(previous)) keys.delete(value, key);
      if (object !== undefined) for (const value of valuesOf(object)) keys.add(value, key);
    }
    if (object === undefined) this.#objects.delete(key);
    else this.#objects.set(key, object);
  }
}

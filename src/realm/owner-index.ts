import type { Principal } from "../kerberos/principal.ts";
import type { ObjectKey } from "../kube/object.ts";
import { cachedStateOf, type PrincipalState } from "../lifecycle/state.ts";
import { Multimap } from "../runtime/multimap.ts";
import type { Capacity } from "./backend.ts";

/** Which principals of one realm belong to each object and namespace. It may list too many, never too few. */
export class OwnerIndex {
  #byObject = new Multimap();
  #byNamespace = new Multimap();
  readonly #missingSince = new Map<ObjectKey, number>();
  readonly #orphanedAt = new Map<ObjectKey, number>();
  /** The entries of the last rebuild, until something is added. A realm at rest is not indexed again. */
  #builtFrom: ReadonlyArray<Principal> | undefined;
  /** Of the whole realm, hand-made principals included. */
  readonly size = { principals: 0, bytes: 0 };

  constructor(readonly capacity: Capacity) {}

  /** Lists a principal under its namespace, and under the objects that its state names. */
  add(principal: Principal): PrincipalState | undefined {
    this.#builtFrom = undefined;
    const state = cachedStateOf(principal);
    if (state === undefined) return undefined;
    this.#byNamespace.add(state.namespace, principal.name);
    for (const object of [state.holder ?? [], state.retainedBy ?? []].flat()) {
      this.#byObject.add(`${state.namespace}/${object}`, principal.name);
    }
    return state;
  }

  /** Counts a change before it is written, so that the rest of its batch finds that much less room. */
  reserve(before: Principal | undefined, after: Principal): void {
    this.#builtFrom = undefined;
    this.size.bytes += this.capacity.bytesOf(after) - (before ? this.capacity.bytesOf(before) : 0);
    if (before) return;
    this.size.principals++;
    this.add(after);
  }

  #reindex(principals: ReadonlyArray<Principal>): void {
    [this.#byObject, this.#byNamespace] = [new Multimap(), new Multimap()];
    Object.assign(this.size, { principals: principals.length, bytes: 0 });
    this.#orphanedAt.clear();
    for (const principal of principals) {
      this.size.bytes += this.capacity.bytesOf(principal);
      const state = this.add(principal);
      if (state?.orphanedAt !== undefined)
        this.#orphanedAt.set(`${state.namespace}/${state.holder}`, state.orphanedAt);
    }
    this.#builtFrom = principals;
  }

  /** Starts again from the KDC's entries, and notes which of the objects that they name no longer exist. */
  rebuild(principals: Iterable<Principal>, exists: (object: ObjectKey) => boolean, now: number): void {
    const [all, before] = [[...principals], this.#builtFrom];
    if (before?.length !== all.length || all.some((principal, at) => principal !== before[at]))
      this.#reindex(all);
    for (const key of this.#missingSince.keys()) {
      if (exists(key) || !this.#byObject.has(key)) this.#missingSince.delete(key);
    }
    for (const key of this.#byObject.keys()) {
      if (!exists(key) && !this.#missingSince.has(key))
        this.#missingSince.set(key, this.#orphanedAt.get(key) ?? now);
    }
  }

  objects(): ReadonlyArray<ObjectKey> {
    return this.#byObject.keys();
  }

  ownedBy(object: ObjectKey): ReadonlyArray<string> {
    return this.#byObject.get(object);
  }

  /** How many principals the namespace has beside this one, revoked ones included. */
  othersIn(namespace: string, name: string): number {
    return this.#byNamespace.count(namespace) - Number(this.#byNamespace.includes(namespace, name));
  }

  missingSince(object: ObjectKey): number | undefined {
    return this.#missingSince.get(object);
  }
}

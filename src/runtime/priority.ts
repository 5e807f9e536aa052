import type { ObjectKey } from "../kube/object.ts";

/** A key with a lower number gets its pass first. */
export const Priority = { Edit: 0, Creation: 1, Resync: 2 } as const;
export type Priority = (typeof Priority)[keyof typeof Priority];

const namespaceOf = (key: ObjectKey): string => key.slice(0, key.indexOf("/") + 1);

/** The order of waiting keys: by priority, then one from each namespace in turn, then by arrival. */
export class FairQueue {
  /** For each priority, the keys by namespace. */
  readonly #levels = [0, 1, 2].map(() => new Map<string, Set<ObjectKey>>());

  add(key: ObjectKey, priority: Priority): void {
    const level = this.#levels[priority];
    const namespace = namespaceOf(key);
    level?.set(namespace, (level.get(namespace) ?? new Set<ObjectKey>()).add(key));
  }

  remove(key: ObjectKey, priority: Priority): void {
    const namespace = namespaceOf(key);
    const keys = this.#levels[priority]?.get(namespace);
    if (keys?.delete(key) && keys.size === 0) this.#levels[priority]?.delete(namespace);
  }

  has(priority: Priority): boolean {
    return Boolean(this.#levels[priority]?.size);
  }

  shift(): ObjectKey | undefined {
    for (const level of this.#levels) {
      for (const [namespace, keys] of level) {
        const [key] = keys;
        keys.delete(key as ObjectKey);
        level.delete(namespace);
        if (keys.size > 0) level.set(namespace, keys);
        return key;
      }
    }
    return undefined;
  }
}

import type { ObjectKey } from "../kube/object.ts";

/** Lower goes first. */
export const Priority = { Edit: 0, Creation: 1, Resync: 2 } as const;
export type Priority = (typeof Priority)[keyof typeof Priority];

const namespaceOf = (key: ObjectKey): string => key.slice(0, key.indexOf("/") + 1);

/** The order of waiting keys: by priority, then one from each namespace in turn, then by arrival. */
export class FairQueue {
  readonly #lanes = [0, 1, 2].map(() => new Map<string, Set<ObjectKey>>());

  add(key: ObjectKey, priority: Priority): void {
    const lane = this.#lanes[priority];
    const namespace = namespaceOf(key);
    lane?.set(namespace, (lane.get(namespace) ?? new Set<ObjectKey>()).add(key));
  }

  remove(key: ObjectKey, priority: Priority): void {
    const namespace = namespaceOf(key);
    const keys = this.#lanes[priority]?.get(namespace);
    if (keys?.delete(key) && keys.size === 0) this.#lanes[priority]?.delete(namespace);
  }

  has(priority: Priority): boolean {
    return Boolean(this.#lanes[priority]?.size);
  }

  shift(): ObjectKey | undefined {
    for (const lane of this.#lanes) {
      for (const [namespace, keys] of lane) {
        const [key] = keys;
        keys.delete(key as ObjectKey);
        lane.delete(namespace);
        if (keys.size > 0) lane.set(namespace, keys);
        return key;
      }
    }
    return undefined;
  }
}

import { keyOf, type KubeObject, type ObjectKey } from "../kube/object.ts";
import type { WatchEvent } from "../kube/watch.ts";
import type { IndexedMap } from "./indexed-map.ts";

/** A change that somebody else made. `before` is absent for a creation, `after` for a deletion. */
export interface CacheEvent<A> {
  readonly key: ObjectKey;
  readonly before: A | undefined;
  readonly after: A | undefined;
}

/** A list or a get: the store's sequence number when it began, and the resource version that it saw. */
export interface Read {
  readonly sequence: number;
  readonly version: string;
}

interface LastSeen {
  readonly version: string;
  /** Set when an object is deleted for good but the version of that deletion is not known. */
  readonly deletedUid?: string;
}

/** Resource versions of one kind are decimal numbers that only grow. */
const isAfter = (a: string, b: string): boolean => (a.length === b.length ? a > b : a.length > b.length);

const versionOf = (object: KubeObject | undefined): string => object?.metadata.resourceVersion ?? "";

/**
 * Merges watch events, lists and the responses to our own writes, in whatever order they arrive. An object never
 * goes back to an older version, a deleted one never returns, and only others' changes are notified.
 */
export class Store<A extends KubeObject> {
  /** The last version of each key. That of a deleted object stays until a list confirms the deletion. */
  readonly #known = new Map<ObjectKey, LastSeen & Read>();
  /** For keys where our writes are ahead of the watch: the object as last watched, and the versions we wrote. */
  readonly #ahead = new Map<ObjectKey, { seen: A | undefined; readonly ours: Set<string> }>();
  /** A write's watch event can arrive before its response, so a key's events are deferred during a write. */
  readonly #writing = new Map<ObjectKey, { count: number; readonly deferred: Array<WatchEvent<A>> }>();
  #listedVersion = "";
  #sequence = 0;

  constructor(
    private readonly objects: IndexedMap<A, never>,
    private readonly notify: (change: CacheEvent<A>) => void,
  ) {}

  /** Call it before a read begins, so that the store can tell what it has learned since. */
  nextSequence(): number {
    return ++this.#sequence;
  }

  /** It also counts the deletions that no list has confirmed yet. */
  get size(): number {
    return this.#known.size;
  }

  anyKey(): ObjectKey | undefined {
    for (const key of this.#known.keys()) if (this.objects.get(key)) return key;
    return undefined;
  }

  keysExcept(others: ReadonlySet<ObjectKey>): Array<ObjectKey> {
    return [...this.#known.keys()].filter((key) => !others.has(key) && this.objects.get(key));
  }

  applyEvent(event: WatchEvent<A>): void {
    const key = keyOf(event.object.metadata);
    const writing = this.#writing.get(key);
    if (writing) return void writing.deferred.push(event);

    const version = versionOf(event.object);
    const object = event.type === "DELETED" ? undefined : event.object;
    const ahead = this.#ahead.get(key);
    if (this.#isNewer(key, event.object)) return this.#replace(key, object, { version });
    if (!ahead) return;
    // Our write's response may have included somebody else's change, which must still be notified.
    const before = ahead.seen;
    ahead.seen = object;
    if (version === this.#known.get(key)?.version) this.#ahead.delete(key);
    if (ahead.ours.delete(version) || !(before ?? object)) return;
    this.notify({ key, before, after: this.objects.get(key) });
  }

  /** Whether a read that saw `key` at `seenVersion` (or not at all) is different from the store, and not older. */
  differs(key: ObjectKey, seenVersion: string | undefined, read: Read): boolean {
    const known = this.#known.get(key);
    const overtaken =
      known && known.sequence >= read.sequence && (known.deletedUid || isAfter(known.version, read.version));
    return !overtaken && versionOf(this.objects.get(key)) !== (seenVersion ?? "");
  }

  applyRead(key: ObjectKey, object: A | undefined, read: Read): void {
    if (!this.differs(key, object?.metadata.resourceVersion, read)) return;
    if (object || read.version) this.#replace(key, object, { version: versionOf(object) || read.version });
    else this.#replace(key, undefined, this.#tombstone(key));
  }

  /** Call it once a whole list is applied. Older events are ignored from then on, so their bookkeeping is dropped. */
  completeList(read: Read): void {
    this.#listedVersion = read.version;
    for (const [key, known] of this.#known) {
      if (known.sequence >= read.sequence) continue;
      const after = this.objects.get(key);
      const ahead = this.#ahead.get(key);
      if (!after) this.#known.delete(key);
      if (ahead && this.#ahead.delete(key)) this.notify({ key, before: ahead.seen, after });
    }
  }

  /** Defers the key's events until the returned function is called. */
  beginWrite(key: ObjectKey): () => void {
    const writing = this.#writing.get(key) ?? { count: 0, deferred: [] };
    this.#writing.set(key, writing);
    writing.count++;
    return () => {
      if (--writing.count > 0) return;
      this.#writing.delete(key);
      for (const event of writing.deferred) this.applyEvent(event);
    };
  }

  /** Applies the response to our own write. An object that is no longer `selected` by the labels is removed. */
  applyWrite(object: A, selected: boolean): void {
    const key = keyOf(object.metadata);
    if (!this.#isNewer(key, object)) return;
    const version = versionOf(object);
    const ahead = this.#ahead.get(key) ?? { seen: this.objects.get(key), ours: new Set<string>() };
    ahead.ours.add(version);
    if (selected || ahead.seen) this.#ahead.set(key, ahead);
    this.#set(key, selected ? object : undefined, { version });
  }

  /** Removes the object with this UID, which our own request has deleted. */
  applyDeletion(key: ObjectKey, uid: string | undefined, { notify }: { readonly notify: boolean }): void {
    const before = this.objects.get(key);
    if (!before || before.metadata.uid !== uid) return;
    this.#ahead.delete(key);
    this.#set(key, undefined, this.#tombstone(key));
    if (notify) this.notify({ key, before, after: undefined });
  }

  #isNewer(key: ObjectKey, object: A): boolean {
    const known = this.#known.get(key);
    const version = versionOf(object);
    if (known?.deletedUid && known.deletedUid === object.metadata.uid) return false;
    return isAfter(version, this.#listedVersion) && (!known || isAfter(version, known.version));
  }

  #tombstone(key: ObjectKey): LastSeen {
    const last = this.objects.get(key);
    return { version: versionOf(last), deletedUid: last?.metadata.uid };
  }

  #set(key: ObjectKey, object: A | undefined, { version, deletedUid }: LastSeen): void {
    this.objects.set(key, object);
    this.#known.set(key, { version, deletedUid, sequence: this.#sequence });
  }

  #replace(key: ObjectKey, after: A | undefined, known: LastSeen): void {
    const before = this.#ahead.get(key)?.seen ?? this.objects.get(key);
    this.#ahead.delete(key);
    this.#set(key, after, known);
    if (before ?? after) this.notify({ key, before, after });
  }
}

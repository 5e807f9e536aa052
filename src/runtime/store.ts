import { keyOf, type KubeObject, type ObjectKey } from "../kube/object.ts";
import type { WatchEvent } from "../kube/watch.ts";
import type { IndexedMap } from "./indexed-map.ts";

/** A change that somebody else made. `before` is absent for a creation, `after` for a deletion. */
export interface CacheEvent<A> {
  readonly key: ObjectKey;
  readonly before: A | undefined;
  readonly after: A | undefined;
}

/** A consistent read (a list or a get) that began at `mark` and showed the cluster at `version`. */
export interface Read {
  readonly mark: number;
  readonly version: string;
}

interface Known {
  readonly version: string;
  readonly mark: number;
  /** Set when an object is deleted for good but the version of that deletion is not known. */
  readonly deadUid?: string;
}

/** Resource versions of one kind are decimal numbers that only grow. */
const isAfter = (a: string, b: string): boolean => (a.length === b.length ? a > b : a.length > b.length);

const versionOf = (object: KubeObject | undefined): string => object?.metadata.resourceVersion ?? "";

/**
 * Merges what one watch, its lists and our own writes say, in whatever order they arrive. An object never
 * goes back to an older version, a deleted one never returns, and only others' changes are announced.
 */
export class Store<A extends KubeObject> {
  readonly #objects: Pick<IndexedMap<A, never>, "get" | "set">;
  readonly #announce: (change: CacheEvent<A>) => void;
  /** Also for deleted objects, until a list has confirmed that they are gone. */
  readonly #known = new Map<ObjectKey, Known>();
  /** Where our writes are ahead of the watch: what the watch last showed, and the echoes to come. */
  readonly #ahead = new Map<ObjectKey, { seen: A | undefined; readonly echoes: Set<string> }>();
  /** An echo can overtake its response, so events wait while a write to their key is under way. */
  readonly #writing = new Map<ObjectKey, { count: number; readonly held: Array<WatchEvent<A>> }>();
  #listedVersion = "";
  #clock = 0;

  constructor(objects: Pick<IndexedMap<A, never>, "get" | "set">, announce: (change: CacheEvent<A>) => void) {
    this.#objects = objects;
    this.#announce = announce;
  }

  /** Take one before a read begins. */
  mark(): number {
    return ++this.#clock;
  }

  /** The keys that hold an object. */
  keys(): Array<ObjectKey> {
    return [...this.#known.keys()].filter((key) => this.#objects.get(key));
  }

  watched(event: WatchEvent<A>): void {
    const key = keyOf(event.object.metadata);
    const writing = this.#writing.get(key);
    if (writing) return void writing.held.push(event);

    const version = versionOf(event.object);
    const object = event.type === "DELETED" ? undefined : event.object;
    const ahead = this.#ahead.get(key);
    if (this.#isNews(key, event.object)) return this.#replace(key, object, { version });
    if (!ahead) return;
    // A change by somebody else that our write's response already brought in is still a change.
    const before = ahead.seen;
    ahead.seen = object;
    if (version === this.#known.get(key)?.version) this.#ahead.delete(key);
    if (ahead.echoes.delete(version) || !(before ?? object)) return;
    this.#announce({ key, before, after: this.#objects.get(key) });
  }

  /** Whether a read that saw `key` at `seenVersion` (or not at all) knows better than the store. */
  differs(key: ObjectKey, seenVersion: string | undefined, read: Read): boolean {
    const known = this.#known.get(key);
    const overtaken =
      known && known.mark >= read.mark && (known.deadUid || isAfter(known.version, read.version));
    return !overtaken && versionOf(this.#objects.get(key)) !== (seenVersion ?? "");
  }

  /** Takes over what a list or a get found. */
  read(key: ObjectKey, object: A | undefined, read: Read): void {
    if (!this.differs(key, object?.metadata.resourceVersion, read)) return;
    if (object || read.version) this.#replace(key, object, { version: versionOf(object) || read.version });
    else this.#replace(key, undefined, this.#deathOf(key));
  }

  /** All of a list has been taken over, so what was kept against late news from before it can go. */
  listed(read: Read): void {
    this.#listedVersion = read.version;
    for (const [key, known] of this.#known) {
      if (known.mark >= read.mark) continue;
      const after = this.#objects.get(key);
      const ahead = this.#ahead.get(key);
      if (!after) this.#known.delete(key);
      if (ahead && this.#ahead.delete(key)) this.#announce({ key, before: ahead.seen, after });
    }
  }

  /** Holds back the key's events until the returned function is called. */
  beginWrite(key: ObjectKey): () => void {
    const writing = this.#writing.get(key) ?? { count: 0, held: [] };
    this.#writing.set(key, writing);
    writing.count++;
    return () => {
      if (--writing.count > 0) return;
      this.#writing.delete(key);
      for (const event of writing.held) this.watched(event);
    };
  }

  /** The response to our own write. An object that no longer matches the selector is not `kept`. */
  wrote(object: A, kept: boolean): void {
    const key = keyOf(object.metadata);
    if (!this.#isNews(key, object)) return;
    const version = versionOf(object);
    const ahead = this.#ahead.get(key) ?? { seen: this.#objects.get(key), echoes: new Set<string>() };
    ahead.echoes.add(version);
    if (kept || ahead.seen) this.#ahead.set(key, ahead);
    this.#set(key, kept ? object : undefined, { version });
  }

  /** Our own request ended the object with this UID. */
  ended(key: ObjectKey, uid: string | undefined, { announce }: { readonly announce: boolean }): void {
    const before = this.#objects.get(key);
    if (!before || before.metadata.uid !== uid) return;
    this.#ahead.delete(key);
    this.#set(key, undefined, this.#deathOf(key));
    if (announce) this.#announce({ key, before, after: undefined });
  }

  #isNews(key: ObjectKey, object: A): boolean {
    const known = this.#known.get(key);
    const version = versionOf(object);
    if (known?.deadUid && known.deadUid === object.metadata.uid) return false;
    return isAfter(version, this.#listedVersion) && (!known || isAfter(version, known.version));
  }

  #deathOf(key: ObjectKey): Omit<Known, "mark"> {
    const last = this.#objects.get(key);
    return { version: versionOf(last), deadUid: last?.metadata.uid };
  }

  #set(key: ObjectKey, object: A | undefined, { version, deadUid }: Omit<Known, "mark">): void {
    this.#objects.set(key, object);
    this.#known.set(key, { version, deadUid, mark: this.#clock });
  }

  #replace(key: ObjectKey, after: A | undefined, known: Omit<Known, "mark">): void {
    const before = this.#ahead.get(key)?.seen ?? this.#objects.get(key);
    this.#ahead.delete(key);
    this.#set(key, after, known);
    if (before ?? after) this.#announce({ key, before, after });
  }
}

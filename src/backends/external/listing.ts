import { Clock, Effect } from "effect";
import type { Snapshot } from "./snapshot.ts";

/**
 * The names that the operator has made, kept outside the KDC, since it may not list that. Without them it could
 * not purge or revoke, after a restart, a principal that no object or Secret names any more.
 */
export interface NameList {
  readonly initial: ReadonlyArray<string>;
  readonly save: (names: ReadonlyArray<string>) => Effect.Effect<void, { readonly message: string }>;
}

/** So many names whose creation failed stay listed, and so long, which saves two writes of the list at each new try. */
const MAX_FAILED = 100;
const FAILED_MS = 600_000;
/** A principal of ours that seems lost or someone else's may come back, as when a wrong unit is corrected. */
const MISSING_MS = 7 * 86_400_000;

/** Keeps a `NameList` in step with what the KDC has. */
export class Listing {
  /** What is saved. The name that was read longest ago comes first. */
  #names: Set<string>;
  /** The listed names that the KDC did not take, with the time of the last try, the oldest first. */
  readonly #failed = new Map<string, number>();
  readonly #missingSince = new Map<string, number>();
  readonly #purged = new Set<string>();

  constructor(
    private readonly list: NameList,
    private readonly snapshot: Snapshot,
  ) {
    this.#names = new Set(list.initial);
  }

  get names(): ReadonlySet<string> {
    return this.#names;
  }

  /** Whether the operator has, or may have, made a principal of this name that it has not purged. */
  mayBeOurs(name: string): boolean {
    return this.#names.has(name) && !this.#failed.has(name) && !this.#purged.has(name);
  }

  /** The next names to read, so that each has its turn. */
  nextShare(count: number): ReadonlyArray<string> {
    const share = [...this.#names].slice(0, count);
    for (const name of share) if (this.#names.delete(name)) this.#names.add(name);
    return share;
  }

  #save(next: ReadonlySet<string>): ReturnType<NameList["save"]> {
    if (next.size === this.#names.size && [...next].every((name) => this.#names.has(name)))
      return Effect.void;
    return Effect.map(this.list.save([...next].sort()), () => void (this.#names = new Set(next)));
  }

  /** A name is listed before it is made, so that no crash leaves a principal that the operator cannot find. */
  add(names: ReadonlyArray<string>): ReturnType<NameList["save"]> {
    for (const name of names) for (const notes of [this.#failed, this.#purged]) notes.delete(name);
    return names.every((name) => this.#names.has(name))
      ? Effect.void
      : this.#save(new Set([...this.#names, ...names]));
  }

  noteFailed(name: string, now: number): void {
    if (this.#names.has(name)) this.#failed.set(name, now);
  }

  notePurged(name: string): void {
    this.#purged.add(name);
  }

  /** Drops the names that are no longer needed, and adds ours that a lost list had. */
  readonly tidy = Effect.flatMap(Clock.currentTimeMillis, (now) => {
    const { snapshot } = this;
    const ours = [...snapshot.principals.keys()].filter((name) => snapshot.isOurs(name));
    const recent = new Set(
      [...this.#failed].slice(-MAX_FAILED).flatMap(([name, time]) => (time + FAILED_MS > now ? [name] : [])),
    );
    const stays = (name: string): boolean => {
      if (snapshot.isOurs(name)) return true;
      if (!this.mayBeOurs(name)) return recent.has(name) && !snapshot.refusals.has(name);
      if (!this.#missingSince.has(name)) this.#missingSince.set(name, now);
      return snapshot.refusals.has(name) || this.#missingSince.get(name)! + MISSING_MS > now;
    };
    const forgetNotes = (): void => {
      for (const notes of [this.#failed, this.#missingSince, this.#purged])
        for (const name of notes.keys())
          if (!this.#names.has(name) || snapshot.isOurs(name)) notes.delete(name);
    };
    return Effect.map(this.#save(new Set([...[...this.#names].filter(stays), ...ours])), forgetNotes);
  });
}

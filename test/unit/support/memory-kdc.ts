import { Effect, Redacted } from "effect";
import { capacity } from "../../../src/backends/managed/backend.ts";
import { keyStrategy } from "../../../src/backends/managed/key-strategy.ts";
import { keyFromPassword, sameKey } from "../../../src/kerberos/keys.ts";
import { blankPrincipal, type KerberosKey, type Principal } from "../../../src/kerberos/principal.ts";
import type { RealmKeys } from "../../../src/kerberos/realm-keys.ts";
import { type Change, nameOf } from "../../../src/lifecycle/change.ts";
import { BackendError, type BackendService, type WriteResult } from "../../../src/realm/backend.ts";

/** A managed KDC in memory, with the faults and the timing that a real one cannot be told to have. */
export class MemoryKdc {
  readonly entries = new Map<string, Principal>();
  /** The names in each batch that was written. */
  readonly batches: string[][] = [];
  readonly refused = new Set<string>();
  inventories = 0;
  down = false;
  /** These run before each batch and inventory, and at each wait for the replicas. They may wait. */
  beforeApply = (_changes: readonly Change[]): Effect.Effect<unknown> => Effect.void;
  beforeRefresh: Effect.Effect<unknown> = Effect.void;
  replicated: Effect.Effect<void, BackendError> = Effect.void;
  #revision = 0;

  constructor(readonly realm = "EXAMPLE.COM") {}

  #keyOf(name: string, password: Redacted.Redacted<string>, version: number) {
    return keyFromPassword({ realm: this.realm, name, password, type: 18, version });
  }

  /** Changes or adds an entry as an administrator would. */
  edit(name: string, fields: Partial<Principal>) {
    const stored = Redacted.make(`${this.#revision++}`);
    this.entries.set(name, { ...(this.entries.get(name) ?? blankPrincipal(name)), ...fields, stored });
  }

  setPassword(name: string, password: string) {
    const version = (this.entries.get(name)?.keys[0]?.version ?? 0) + 1;
    this.edit(name, { keys: [this.#keyOf(name, Redacted.make(password), version)] });
  }

  /** As a client does, this takes the keytab's highest version of the type that the KDC names. */
  logsIn(name: string, keytab: readonly KerberosKey[]): boolean {
    const entry = this.entries.get(name);
    const active = entry?.keys[0];
    const [key] = keytab
      .filter(({ type }) => type === active?.type)
      .toSorted((a, b) => b.version - a.version);
    return !!entry?.enabled && !!key && sameKey({ ...key, version: active!.version }, active!);
  }

  logsInByPassword(name: string, password: string): boolean {
    const type = this.entries.get(name)?.keys[0]?.type ?? 18;
    return this.logsIn(name, [
      keyFromPassword({ realm: this.realm, name, password: Redacted.make(password), type, version: 1 }),
    ]);
  }

  #write(change: Change): WriteResult {
    const name = nameOf(change);
    const present = this.entries.get(name);
    if (this.refused.has(name) || name.startsWith("-"))
      return { _tag: "Refused", reason: "KdcRefused", message: "the KDC refused to store it" };
    if (present?.stored !== (change._tag === "Create" ? undefined : change.before.stored))
      return { _tag: "Conflict" };
    if (change._tag === "Remove") this.entries.delete(name);
    else this.edit(name, change.after);
    return { _tag: "Written" };
  }

  /** Waits, and then does the work unless the KDC is down. */
  protected call<A, E>(wait: () => Effect.Effect<unknown>, work: () => A, down: E) {
    return Effect.flatMap(Effect.suspend(wait), () => (this.down ? Effect.fail(down) : Effect.sync(work)));
  }

  /** A new connection, with a snapshot of its own. */
  connect(_keys?: RealmKeys): BackendService {
    const principals = new Map(this.entries);
    /** Returns whether the entry differs from the snapshot's. */
    const read = (name: string): boolean => {
      const [entry, before] = [this.entries.get(name), principals.get(name)];
      if (entry) principals.set(name, entry);
      else principals.delete(name);
      return entry?.stored !== before?.stored;
    };
    const readAll = () => [...new Set([...principals.keys(), ...this.entries.keys()])].filter(read);
    const down = new BackendError({ message: "The KDC is down" });
    return {
      principals,
      capacity,
      keyStrategy,
      replicated: Effect.suspend(() => this.replicated),
      lookUp: () => Effect.void,
      refresh: this.call(
        () => this.beforeRefresh,
        () => (this.inventories++, readAll()),
        down,
      ),
      apply: (changes) =>
        this.call(
          () => this.beforeApply(changes),
          () => {
            this.batches.push(changes.map(nameOf));
            const results = new Map(changes.map((change) => [nameOf(change), this.#write(change)]));
            for (const name of results.keys()) read(name);
            return results;
          },
          down,
        ),
    };
  }
}

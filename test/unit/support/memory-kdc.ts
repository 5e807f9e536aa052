import { Effect, Redacted } from "effect";
import { capacity } from "../../../src/backends/managed/backend.ts";
import { keyStrategy } from "../../../src/backends/managed/key-strategy.ts";
import { keyFromPassword, sameKey } from "../../../src/kerberos/keys.ts";
import { blankPrincipal, type KerberosKey, type Principal } from "../../../src/kerberos/principal.ts";
import { type Change, nameOf } from "../../../src/lifecycle/change.ts";
import { BackendError, type BackendService, type WriteResult } from "../../../src/realm/backend.ts";
import { passwordStrategy } from "./password-strategy.ts";

/**
 * `keys` is like the managed KDC. `passwords` is like one that someone else runs: it reveals no key, takes
 * only passwords, numbers the key versions itself, and cannot be listed.
 */
export type KdcKind = "keys" | "passwords";

/** A KDC in memory, with the faults and the timing that a real one cannot be told to have. */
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

  constructor(
    readonly realm = "EXAMPLE.COM",
    readonly kind: KdcKind = "keys",
  ) {}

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
    else if (this.kind === "keys") this.edit(name, change.after);
    else {
      const { password, keys, ...fields } = change.after;
      this.edit(name, fields);
      if (password) this.setPassword(name, Redacted.value(password));
      if (password && this.entries.get(name)!.keys[0].version !== keys[0].version)
        return { _tag: "Conflict" };
    }
    return { _tag: "Written" };
  }

  /** A new connection, with a snapshot of its own. */
  connect(): BackendService {
    const principals = new Map<string, Principal>();
    const watched = new Set<string>();
    const isListed = this.kind === "keys";
    /** Returns whether the entry differs from the snapshot's. */
    const read = (name: string): boolean => {
      const [entry, before] = [this.entries.get(name), principals.get(name)];
      const keys = entry?.keys.map((key) =>
        isListed ? key : { ...key, value: Redacted.make(Buffer.alloc(0)) },
      );
      if (entry) principals.set(name, { ...entry, keys: keys! });
      else principals.delete(name);
      watched.add(name);
      return entry?.stored !== before?.stored;
    };
    const readAll = () => [...new Set([...watched, ...(isListed ? this.entries.keys() : [])])].filter(read);
    const call = <A>(wait: () => Effect.Effect<unknown>, work: () => A) =>
      Effect.flatMap(Effect.suspend(wait), () =>
        this.down ? new BackendError({ message: "The KDC is down" }) : Effect.sync(work),
      );
    readAll();
    return {
      principals,
      capacity,
      keyStrategy: isListed ? keyStrategy : passwordStrategy,
      replicated: Effect.suspend(() => this.replicated),
      lookUp: (names) =>
        isListed
          ? Effect.void
          : call(
              () => Effect.void,
              () => names.filter((name) => !watched.has(name)).forEach(read),
            ),
      refresh: call(
        () => this.beforeRefresh,
        () => (this.inventories++, readAll()),
      ),
      apply: (changes) =>
        call(
          () => this.beforeApply(changes),
          () => {
            this.batches.push(changes.map(nameOf));
            const results = new Map(changes.map((change) => [nameOf(change), this.#write(change)]));
            for (const name of results.keys()) read(name);
            return results;
          },
        ),
    };
  }
}

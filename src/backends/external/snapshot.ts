import { isDeepStrictEqual } from "node:util";
import { Redacted } from "effect";
import type { Principal } from "../../kerberos/principal.ts";
import type { RealmKeys } from "../../kerberos/realm-keys.ts";
import type { Refusal } from "../../realm/backend.ts";
import type { Account, Reading } from "./admin-client.ts";
import { decodeMark } from "./mark.ts";

/** What was last read of each name in an external KDC. */
export class Snapshot {
  /** An entry is replaced only when its account has changed. One without our mark has no attributes. */
  readonly principals = new Map<string, Principal>();
  /** The names that the KDC does not let us read. What was known of them stays. */
  readonly refusals = new Map<string, Refusal>();
  readonly #accounts = new Map<string, Account>();
  readonly #absent = new Set<string>();
  /** A write of these ended without an answer. */
  readonly uncertain = new Set<string>();

  constructor(private readonly keys: RealmKeys) {}

  account(name: string): Account | undefined {
    return this.#accounts.get(name);
  }

  isOurs(name: string): boolean {
    return (this.principals.get(name)?.keys.length ?? 0) > 0;
  }

  isRead(name: string): boolean {
    return (
      !this.uncertain.has(name) &&
      (this.#accounts.has(name) || this.#absent.has(name) || this.refusals.has(name))
    );
  }

  /** Returns whether the name was known, and has changed. */
  store(name: string, reading: Reading): boolean {
    const [before, wasAbsent] = [this.#accounts.get(name), this.#absent.delete(name)];
    this.uncertain.delete(name);
    if (reading._tag === "Refused") return (this.refusals.set(name, reading), false);
    const wasRefused = this.refusals.delete(name);
    if (reading._tag === "Absent") {
      this.#absent.add(name);
      this.#accounts.delete(name);
      return this.principals.delete(name);
    }
    const { account } = reading;
    if (isDeepStrictEqual(before, account)) return false;
    const { enabled, service, pac, passwordExpires, edits, tickets } = account;
    const { keys = [], attributes = {} } = decodeMark(this.keys, name, account) ?? {};
    // A change carries this along, which shows whether it was decided on the present reading.
    const stored = Redacted.make("");
    this.#accounts.set(name, account);
    this.principals.set(name, {
      name,
      keys,
      attributes,
      enabled,
      service,
      pac,
      passwordExpires,
      edits,
      settings: tickets,
      selfService: false,
      stored,
    });
    return before !== undefined || wasAbsent || wasRefused;
  }

  /** Forgets the names that are not ours and not `listed`, so that they are read again when someone asks for them. */
  forgetOthers(listed: ReadonlySet<string>): void {
    for (const name of [...this.#absent, ...this.refusals.keys(), ...this.#accounts.keys()]) {
      if (listed.has(name) || this.isOurs(name)) continue;
      for (const names of [this.#absent, this.refusals, this.#accounts, this.principals]) names.delete(name);
    }
  }
}

import { Redacted } from "effect";
import { DUMP_HEADER, linesOf } from "../../../kerberos/dump.ts";
import { nameOfLine, parseEntry, sameEntry } from "../../../kerberos/entry.ts";
import { isManagedPolicy, isManagedPolicyIntact, isPeoplePolicy } from "../../../kerberos/policies.ts";
import type { PrincipalCodec } from "../../../kerberos/principal-codec.ts";
import type { Principal } from "../../../kerberos/principal.ts";

export const storedLine = (principal: Principal | undefined): string | undefined =>
  principal?.stored && Redacted.value(principal.stored);

/** Whether two readings show the same state of an entry, or both its absence. */
export const sameState = (a: Principal | undefined, b: Principal | undefined): boolean => {
  const [left, right] = [storedLine(a), storedLine(b)];
  return a === b || (left !== undefined && right !== undefined && sameEntry(left, right));
};

/** The operator's copy of a KDC's entries. */
export class Snapshot {
  readonly principals = new Map<string, Principal>();
  /** Whether the last inventory had the operator's policy, unaltered. */
  hasPolicy = false;
  /** The line of the policy for people, as the last inventory had it. */
  peoplePolicy: string | undefined;
  readonly #codec: PrincipalCodec;
  /**
   * What the last inventory had for the names written since. The next one lists only its differences
   * from that, and so would not mention a write that someone has undone.
   */
  #inventoried = new Map<string, Principal | undefined>();

  constructor(codec: PrincipalCodec) {
    this.#codec = codec;
  }

  /** Records a write of our own. No line means a removal. */
  recordWrite(name: string, line: string | undefined): void {
    if (!this.#inventoried.has(name)) this.#inventoried.set(name, this.principals.get(name));
    this.#set(name, line === undefined ? undefined : this.#decode(line));
  }

  /** Takes the dump lines that differ from the last inventory, new ones with a leading tab. Returns the changed names. */
  applyInventory(difference: Buffer): Array<string> {
    const found = this.#inventoried;
    this.#inventoried = new Map();
    const added = new Set<string>();
    let policy: boolean | undefined;

    const lines = [...linesOf(difference)];
    this.#codec.readMasterKeys(
      lines.filter((line) => /^\t.*\tK\/M@/.test(line)).map((line) => line.slice(1)),
    );

    for (const marked of lines) {
      const isNew = marked.startsWith("\t");
      const line = isNew ? marked.slice(1) : marked;
      if (isManagedPolicy(line)) policy = isNew ? isManagedPolicyIntact(line) : (policy ?? false);
      if (isPeoplePolicy(line) && (isNew || line === this.peoplePolicy))
        this.peoplePolicy = isNew ? line : undefined;
      if (line === DUMP_HEADER || line.startsWith("policy\t")) continue;

      const name = this.#codec.shortName(nameOfLine(line));
      if (isNew) {
        const known = this.principals.get(name);
        found.set(name, storedLine(known) === line ? known : this.#decode(line));
        added.add(name);
      } else if (!added.has(name)) found.set(name, undefined);
    }
    this.hasPolicy = policy ?? this.hasPolicy;

    const changed = [...found.keys()].filter(
      (name) => !sameState(this.principals.get(name), found.get(name)),
    );
    for (const [name, principal] of found) this.#set(name, principal);
    return changed;
  }

  #decode(line: string): Principal | undefined {
    const entry = parseEntry(line);
    // Skipping the line would make the entry look absent, and it could then be overwritten.
    if (!entry) throw new Error(`The dump has a line for ${nameOfLine(line)} that is not an entry`);
    return this.#codec.decode(entry, line);
  }

  #set(name: string, principal: Principal | undefined): void {
    if (principal) this.principals.set(name, principal);
    else this.principals.delete(name);
  }
}

import { typeName } from "../../kerberos/encryption-types.ts";
import { refused, type Refusal } from "../../realm/backend.ts";
import type { Account, AccountWrite, NewPassword } from "../external/admin-client.ts";
import type { Command } from "../pod/command.ts";
import { differences } from "./commands.ts";
import type { Entry } from "./entry.ts";
import { unappliedOptions } from "./tickets.ts";

/** Why keys that were just set are not those that a keytab would get. */
export const keysRefusal = ({ keys }: Entry, { types }: NewPassword): Refusal | undefined => {
  const isAsAsked =
    keys.length === types.length &&
    keys.every(({ type, hasDefaultSalt }) => hasDefaultSalt && types.includes(type));
  if (isAsAsked) return undefined;
  const made = keys.map(
    ({ type, hasDefaultSalt }) => typeName(type) + (hasDefaultSalt ? "" : " with another salt"),
  );
  return refused(
    `the KDC made ${made.join(" and ") || "no key"} in place of ${types.map(typeName).join(" and ")} with the normal salt. Ask the realm's administrators to allow that, or change encryptionTypes`,
  );
};

export const flagsRefusal = (options: ReadonlyArray<string>): Refusal =>
  refused(
    `the KDC accepts ${options.join(" ")} but does not apply it. Ask the realm's administrators to take the restriction off the line in kadm5.acl, or change the entry to fit it`,
  );

/**
 * What the KDC has denied or overridden for a name: a command, or an option. kadmind reads its ACL only when it
 * starts, which ends the connection. So until then, a write that needs the same is refused and not sent again.
 */
export class Overrides {
  readonly #refusals = new Map<string, Refusal>();

  note(name: string, needs: ReadonlyArray<string>, refusal: Refusal): Refusal {
    for (const need of needs) this.#refusals.set(`${name} ${need}`, refusal);
    return refusal;
  }

  refusalOf(
    write: AccountWrite,
    steps: ReadonlyArray<Command>,
    present: Account | undefined,
  ): Refusal | undefined {
    const options =
      write._tag === "Update" && present
        ? [...differences(present, write.settings), ...unappliedOptions(write, present)]
        : [];
    // Nothing else that a write needs may keep it from disabling a principal.
    const needs = options.includes("-allow_tix")
      ? ["-allow_tix"]
      : [...steps.map(({ verb }) => verb), ...options];
    return needs.map((need) => this.#refusals.get(`${write.name} ${need}`)).find(Boolean);
  }
}

import { Redacted } from "effect";
import { isAes } from "../../../kerberos/encryption-types.ts";
import type { KerberosKey } from "../../../kerberos/principal.ts";
import type { RealmKeys } from "../../../kerberos/realm-keys.ts";
import type { Secret } from "../../../kube/kind.ts";
import type { Password } from "../../../lifecycle/input.ts";
import { knownPassword } from "../../../lifecycle/passwords.ts";
import { stagedKey } from "../../../lifecycle/rotation.ts";
import { canonical, type OwnedPrincipal, versionOf } from "../../../lifecycle/state.ts";
import { publishedKeys, publishedOf } from "./published.ts";
import type { RecordedPrincipal } from "./record.ts";

/** One principal's part of a Secret. */
export interface Item {
  readonly recorded: RecordedPrincipal;
  readonly keys: ReadonlyArray<KerberosKey>;
  readonly password?: Password;
}

export type Places = Pick<RecordedPrincipal, "keytabs" | "passwords">;

export interface ItemContext {
  readonly keys: RealmKeys;
  readonly existing: Secret | undefined;
  readonly now: number;
}

/** The principal as the KDC has it, with its staged key. A static password comes from the caller. */
export const currentItem = (
  managed: OwnedPrincipal,
  places: Places,
  given: Password | undefined,
  at: ItemContext,
): Item => {
  const {
    principal,
    state: { life },
  } = managed;
  const { name } = principal;
  const published = at.existing && publishedOf(at.keys, at.existing);
  const before = published?.intact ? published.principals.get(name) : undefined;
  // The wait starts again for a keytab that did not have the staged key.
  const waited =
    before?.life.staged?.nonce === life.staged?.nonce &&
    places.keytabs?.every((key) => before?.keytabs?.includes(key));
  const person = life.source === "initial";
  const keys = person ? [] : principal.keys.filter((key) => isAes(key.type));
  const password = places.passwords?.length ? (given ?? knownPassword(at.keys, name, life)) : undefined;
  // A person's own change of password is none of the Secret's business.
  const unchanged = person && before?.life.nonce === life.nonce ? before : undefined;
  return {
    recorded: {
      name,
      version: unchanged?.version ?? versionOf(principal),
      type: unchanged?.type ?? principal.keys[0]?.type ?? 0,
      service: principal.service,
      life: canonical(life),
      stagedSince: life.staged && ((waited ? before?.stagedSince : undefined) ?? at.now),
      keytabs: keys.length > 0 && places.keytabs?.length ? places.keytabs : undefined,
      passwords: password && places.passwords,
    },
    keys: life.staged ? [stagedKey(at.keys, name, life.staged), ...keys] : keys,
    password,
  };
};

/** The principal exactly as an intact Secret has it. */
export const carriedItem = (secret: Secret, recorded: RecordedPrincipal): Item => {
  const password = secret.data?.[recorded.passwords?.[0] ?? ""];
  return {
    recorded,
    keys: publishedKeys(secret, recorded),
    password: password === undefined ? undefined : Redacted.make(Buffer.from(password, "base64").toString()),
  };
};

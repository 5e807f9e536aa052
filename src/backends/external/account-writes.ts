import { isKnown, sameKey } from "../../kerberos/keys.ts";
import type { Principal } from "../../kerberos/principal.ts";
import type { RealmKeys } from "../../kerberos/realm-keys.ts";
import { type Change, nameOf, revokes } from "../../lifecycle/change.ts";
import { activeKeysOf, versionOf } from "../../lifecycle/state.ts";
import type { Refusal } from "../../realm/backend.ts";
import {
  type Account,
  type AccountWrite,
  type KdcTraits,
  MAX_MARK_LENGTH,
  type WriteOutcome,
} from "./admin-client.ts";
import { encodeMark } from "./mark.ts";

const TOO_LONG: Refusal = {
  _tag: "Refused",
  reason: "KdcRefused",
  message:
    "its state has grown too long for the KDC to store. Request a rekey, which drops its old keys, or share it among fewer objects",
};

/** Without a password the KDC keeps its key, so the mark must not name another under that version. */
const withKeysThatStay = (after: Principal, before: Principal): Principal => ({
  ...after,
  keys: after.keys.filter(
    (key) => key.version < versionOf(before) || before.keys.some((kept) => sameKey(key, kept)),
  ),
});

/** The write that carries out a change. `account` is what the change's `before` was read from. */
export const writeFor = (
  change: Change,
  account: Account | undefined,
  keys: RealmKeys,
  traits: KdcTraits,
): AccountWrite | Refusal => {
  const name = nameOf(change);
  if (change._tag === "Remove") return { _tag: "Remove", name, before: account! };
  const { after } = change;
  const before = change._tag === "Update" ? change.before : undefined;
  const password = after.password && {
    password: after.password,
    types: activeKeysOf(after).map(({ type }) => type),
  };
  const marked = before && !password ? withKeysThatStay(after, before) : after;
  const mark = encodeMark(keys, name, marked, password && !traits.writesAtomically ? before : undefined);
  if (mark.length > MAX_MARK_LENGTH) return TOO_LONG;
  const settings = { enabled: after.enabled, service: after.service, pac: after.pac, mark };
  return before
    ? { _tag: "Update", name, before: account!, settings, password }
    : { _tag: "Create", name, settings, password: password! };
};

/**
 * After a refusal the principal gets its former mark back, or a password that someone sets later would be taken
 * for the refused one. If it was to be disabled, it is disabled all the same.
 */
export const repairAfterRefusal = (
  change: Change,
  former: Account | undefined,
  present: Account,
): AccountWrite | undefined => {
  if (change._tag !== "Update" || former?.mark === undefined || present.version !== former.version)
    return undefined;
  const enabled = present.enabled && !revokes(change);
  if (present.mark === former.mark && present.enabled === enabled) return undefined;
  return {
    _tag: "Update",
    name: nameOf(change),
    before: present,
    settings: { enabled, service: present.service, mark: former.mark },
  };
};

/** A KDC may start a new principal at another key version than 1. Its mark must then say so. */
export const repairAfterCreation = (
  change: Change,
  present: Account,
  keys: RealmKeys,
): AccountWrite | undefined => {
  if (change._tag !== "Create" || present.version === versionOf(change.after)) return undefined;
  const { name, enabled, service } = change.after;
  const renumbered = activeKeysOf(change.after)
    .filter(isKnown)
    .map((key) => ({ ...key, version: present.version }));
  const mark = encodeMark(keys, name, { ...change.after, keys: renumbered });
  return { _tag: "Update", name, before: present, settings: { enabled, service, mark } };
};

/** Whether the KDC gave a password that was written another key version than the one that Secrets would get. */
export const hasOtherVersion = (change: Change, { reading }: WriteOutcome): boolean =>
  change._tag !== "Remove" &&
  change.after.password !== undefined &&
  reading._tag === "Found" &&
  reading.account.version !== versionOf(change.after);

import { sameKey } from "../../kerberos/keys.ts";
import type { Principal } from "../../kerberos/principal.ts";
import type { RealmKeys } from "../../kerberos/realm-keys.ts";
import { type Change, nameOf, revokes } from "../../lifecycle/change.ts";
import { activeKeysOf, versionOf } from "../../lifecycle/state.ts";
import type { Refusal, WriteResult } from "../../realm/backend.ts";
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
  const withBoth =
    before && password && !traits.writesAtomically ? encodeMark(keys, name, marked, before) : undefined;
  // Without room for both states, a kill between the steps costs one more password.
  const mark = withBoth && withBoth.length <= MAX_MARK_LENGTH ? withBoth : encodeMark(keys, name, marked);
  if (mark.length > MAX_MARK_LENGTH) return TOO_LONG;
  const settings = {
    enabled: after.enabled,
    service: after.service,
    pac: after.pac,
    tickets: after.settings,
    mark,
  };
  return before
    ? { _tag: "Update", name, before: account!, settings, password }
    : { _tag: "Create", name, settings, password: password! };
};

/** The account before a write, and after it if that has our mark. */
interface Accounts {
  readonly former: Account | undefined;
  readonly present: Account | undefined;
}

/** The result of a change whose write has ended so, and a second write if its mark or flags must be put right. */
export const afterWrite = (
  change: Change,
  { result, madeOtherKeys }: Omit<WriteOutcome, "reading">,
  { former, present }: Accounts,
  keys: RealmKeys,
  traits: KdcTraits,
): { readonly result: WriteResult; readonly followUp?: AccountWrite } => {
  if (change._tag === "Remove" || !present) return { result };
  const { after } = change;
  const withMark = (mark: string, enabled = present.enabled): AccountWrite | undefined =>
    mark === present.mark && enabled === present.enabled
      ? undefined
      : {
          _tag: "Update",
          name: after.name,
          before: present,
          settings: { enabled, service: present.service, mark },
        };

  // The former mark comes back, or a password that someone sets later would be taken for the refused one.
  // A principal that was to be disabled is disabled all the same.
  if (
    result._tag === "Refused" &&
    former?.mark !== undefined &&
    (present.version === former.version || madeOtherKeys)
  )
    return { result, followUp: withMark(former.mark, present.enabled && !revokes(change)) };
  if (result._tag !== "Written" || !after.password) return { result };

  // The password is set, so the mark no longer needs the state from before it.
  if (present.version === versionOf(after))
    return {
      result,
      followUp:
        former && !traits.writesAtomically ? withMark(encodeMark(keys, after.name, after)) : undefined,
    };
  // Secrets must get the KDC's key version. It may start a new principal at another than 1, and its mark must then say so.
  const renumbered = {
    ...after,
    keys: activeKeysOf(after).map((key) => ({ ...key, version: present.version })),
  };
  return {
    result: { _tag: "Conflict" },
    followUp: former ? undefined : withMark(encodeMark(keys, after.name, renumbered)),
  };
};

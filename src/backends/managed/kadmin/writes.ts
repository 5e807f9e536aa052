import { isDeepStrictEqual } from "node:util";
import { formatEntry, parseEntry } from "../../../kerberos/entry.ts";
import { sameKeys } from "../../../kerberos/keys.ts";
import type { PrincipalCodec } from "../../../kerberos/principal-codec.ts";
import type { Principal } from "../../../kerberos/principal.ts";
import { sizeProblem, storageProblem } from "../../../kerberos/storable.ts";
import { type Change, nameOf, revokes } from "../../../lifecycle/change.ts";
import { refused, type Refusal } from "../../../realm/backend.ts";
import { type Command, remove } from "../../pod/command.ts";
import { modify } from "./commands.ts";
import { sameState, storedLine } from "./snapshot.ts";

/** How one change is carried out. */
export type Write = { readonly name: string } & (
  | { readonly _tag: "Load"; readonly lines: ReadonlyArray<string> }
  | { readonly _tag: "Modify" | "Remove"; readonly commands: ReadonlyArray<Command> }
);

const FULL =
  "the KDC's volume is full, so it takes nothing but revocations until the KrbServer's owner grows it";

/** Why a change is not even tried. Neither an entry's size nor a full volume may stop a revocation. */
export const refusalOf = (change: Change, volumeIsFull: boolean): Refusal | undefined => {
  // One that is already disabled must still be able to be marked as revoked, or it would never be purged.
  const staysDisabled =
    change._tag === "Update" && !change.after.enabled && sameKeys(change.before, change.after);
  const principal = change._tag === "Remove" ? { ...change.before, keys: [], attributes: {} } : change.after;
  const problem =
    storageProblem(principal) ?? (revokes(change) || staysDisabled ? undefined : sizeProblem(principal));
  if (problem) return refused(`the KDC cannot store it, since it ${problem}`);
  return volumeIsFull && !revokes(change) ? refused(FULL, "VolumeFull") : undefined;
};

/** Such a change goes through kadmin: a load would put back the keys that were read, and undo a kpasswd since. */
const isSelfServiceWithSameKeys = (before: Principal, after: Principal): boolean =>
  before.selfService && sameKeys(before, after);

/** Whether the KDC still has what the change was decided on. A kpasswd cannot delay a revocation. */
export const stillApplies = (change: Change, now: Principal | undefined): boolean => {
  if (change._tag === "Create") return now === undefined;
  if (sameState(change.before, now)) return true;
  return (
    change._tag === "Update" &&
    revokes(change) &&
    isSelfServiceWithSameKeys(change.before, change.after) &&
    isDeepStrictEqual(change.before.attributes, now?.attributes)
  );
};

/**
 * MIT logs an entry's keys for replicas only when their number or their versions change. So other keys
 * under the same versions go in twice, the first time with the last key doubled.
 */
export const replicatedLines = (before: string | undefined, after: string): Array<string> => {
  const [old, entry] = [parseEntry(before ?? ""), parseEntry(after)];
  if (!old || !entry || old.keys.length !== entry.keys.length) return [after];
  const unnoticed =
    entry.keys.every((key, at) => key.version === old.keys[at]!.version) &&
    entry.keys.some((key, at) => key.parts[0]?.hex !== old.keys[at]!.parts[0]?.hex);
  return unnoticed ? [formatEntry({ ...entry, keys: [...entry.keys, entry.keys.at(-1)!] }), after] : [after];
};

export const planWrite = (codec: PrincipalCodec, change: Change, nowMs: number): Write => {
  const name = nameOf(change);
  if (change._tag === "Remove") return { _tag: "Remove", name, commands: [remove(codec.fullName(name))] };
  if (change._tag === "Create") {
    return { _tag: "Load", name, lines: [codec.encode(change.after, undefined, nowMs)] };
  }
  const { before, after } = change;
  if (isSelfServiceWithSameKeys(before, after)) {
    return { _tag: "Modify", name, commands: modify(codec.fullName(name), before, after) };
  }
  const stored = storedLine(before);
  return { _tag: "Load", name, lines: replicatedLines(stored, codec.encode(after, stored, nowMs)) };
};

import type { Principal } from "../kerberos/principal.ts";

/** One write to a KDC. It is conditional: it takes effect only if the KDC still holds `before`, or lacks the name. */
export type Change =
  | { readonly _tag: "Create"; readonly after: Principal }
  | { readonly _tag: "Update"; readonly before: Principal; readonly after: Principal }
  | { readonly _tag: "Remove"; readonly before: Principal };

export const nameOf = (change: Change): string =>
  change._tag === "Remove" ? change.before.name : change.after.name;

/** Whether the change takes access away. Limits that delay other writes do not delay these. */
export const revokes = (change: Change): boolean =>
  change._tag === "Remove" || (change._tag === "Update" && change.before.enabled && !change.after.enabled);

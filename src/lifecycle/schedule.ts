import { createHash } from "node:crypto";
import { beginsAt } from "../runtime/window.ts";
import type { Claim, RealmSettings } from "./input.ts";
import { MAX_RETIRING } from "./keys.ts";
import type { KeyState, PrincipalState } from "./state.ts";

/** What a schedule depends on. The command `list` knows this much without the realm's keys. */
export interface Scheduled {
  readonly state: Pick<PrincipalState, "namespace" | "holder"> & {
    readonly keyState: Pick<KeyState, "source" | "keyedAt" | "retiring" | "staged">;
  };
}

export interface ScheduleInput {
  readonly claims: ReadonlyArray<Pick<Claim, "state" | "every" | "window" | "keySpec">>;
  readonly now: number;
  readonly realm: Pick<RealmSettings, "defaultWindow">;
}

const SPREAD = 0.1;

/** Up to a tenth early, by an amount fixed for each object, so that objects made together do not rotate together. */
const endOfPeriod = ({ state }: Scheduled, period: number): number => {
  const { namespace, holder, keyState } = state;
  const share = createHash("sha256").update(`${namespace}/${holder}`).digest().readUInt32BE() / 2 ** 32;
  const end = keyState.keyedAt + Math.round(period * (1 - SPREAD * share));
  // A schedule much shorter than the ticket lifetime would otherwise grow the keytab without bound.
  return Math.max(end, keyState.retiring?.[MAX_RETIRING - 1]?.[1] ?? 0);
};

/**
 * When the next scheduled rotation begins. Of the objects that share the principal, the shortest period counts,
 * and any one's window will do, since windows that never overlap would otherwise stop rotation for good.
 */
export const scheduledAt = (owned: Scheduled, { claims, now, realm }: ScheduleInput): number | undefined => {
  const active = claims.filter((claim) => claim.state === "active");
  const periods = active.flatMap((claim) => claim.every ?? []);
  if (periods.length === 0) return undefined;
  const due = endOfPeriod(owned, Math.min(...periods));
  const named = active.flatMap((claim) => claim.window ?? []);
  const windows = named.length === 0 && realm.defaultWindow ? [realm.defaultWindow] : named;
  return beginsAt(due, now, windows);
};

import type { ExternalKdcStatus } from "../../../api/external-kdc.ts";
import type { KdcError, KdcReason } from "../../../backends/external/admin-client.ts";
import { timestamp } from "../../../runtime/conditions.ts";
import { Stall, Wait } from "../../../runtime/errors.ts";
import type { Credentials } from "./credentials.ts";

export type Refused = NonNullable<ExternalKdcStatus["refusedCredentials"]>;

const FIRST_RETRY_MS = 2000;
const MAX_RETRY_MS = 30_000;
/** For an account that is locked, is disabled or lacks a right. */
const DENIED_RETRY_MS = 300_000;
/** A password that was changed a moment ago may not have reached this KDC yet. */
const SECOND_TRY_MS = 60_000;
const MAX_WRONG_TRIES = 2;

/** How long to wait after so many failures in a row. */
export const retryDelay = (reason: KdcReason, failures: number): number =>
  reason === "KdcAccessDenied"
    ? DENIED_RETRY_MS
    : Math.min(FIRST_RETRY_MS * 2 ** (failures - 1), MAX_RETRY_MS);

/** An outage ends by itself. Anything else needs a person, and is tried again all the same. */
export const kdcProblem = (
  { reason, message }: Pick<KdcError, "reason" | "message">,
  wakeAt?: number,
): Wait | Stall => new (reason === "KdcUnreachable" ? Wait : Stall)({ reason, message, wakeAt });

/** The problem after a failed connection that did not count as a wrong password. */
export const connectionProblem = (error: KdcError, secret: string, wakeAt: number): Wait | Stall => {
  const when = ` The operator tries again every five minutes, and at once when the Secret ${secret} changes.`;
  const { reason, message } = error;
  return kdcProblem({ reason, message: reason === "KdcAccessDenied" ? message + when : message }, wakeAt);
};

/** The record after the KDC has called these credentials wrong. */
export const withRefusal = (before: Refused | undefined, version: string, now: number): Refused => ({
  version,
  attempts: (before?.version === version ? before.attempts : 0) + 1,
  lastTime: timestamp(Math.ceil(now / 1000) * 1000),
});

/** Why these credentials must not be tried now, if the KDC has called them wrong. `words` are from that time. */
export const refusalProblem = (
  refused: Refused | undefined,
  { version, secret }: Pick<Credentials, "version" | "secret">,
  words: string | undefined,
  now: number,
): Stall | undefined => {
  if (refused?.version !== version) return undefined;
  // A time that cannot be read allows no second try.
  const secondTry = Date.parse(refused.lastTime) + SECOND_TRY_MS;
  const wakeAt = refused.attempts < MAX_WRONG_TRIES && secondTry ? secondTry : undefined;
  if (wakeAt !== undefined && wakeAt <= now) return undefined;
  const tries = wakeAt
    ? "get only one more try, after a minute"
    : "are not tried again until the Secret changes";
  const message = `${words ?? `The KDC called the credentials in the Secret ${secret} wrong.`} So as not to lock the account, these credentials ${tries}. To have them tried now, run: kubectl annotate --overwrite secret ${secret} retry="$(date)"`;
  return new Stall({ reason: "KdcAccessDenied", message, wakeAt });
};

import { Effect } from "effect";
import type { StoredExternalKdc } from "../api/external-kdc.ts";
import type { StoredKrbServer } from "../api/krb-server.ts";
import type { ServerKey } from "../api/servers.ts";
import { RealmRegistry } from "../realm/registry.ts";
import type { Readiness } from "../runtime/conditions.ts";
import { judge, type PassError } from "../runtime/errors.ts";
import { Events } from "../runtime/events.ts";
import type { ServerType } from "./server.ts";
import type { Warning } from "./warnings.ts";

type StoredServer = StoredKrbServer | StoredExternalKdc;

const MAX_UNCLAIMED = 20;

export const READY: Readiness = { state: "Ready", reason: "Ready", message: "The realm is being served." };

export const suspended = (wasReady: boolean): Readiness => ({
  state: wasReady ? "Ready" : "Reconciling",
  reason: "Suspended",
  message: "Nothing is checked or changed while spec.suspend is true.",
});

/** A pass ends with one error. One that needs a retry comes first, or it would get none; then a stall. */
export const mostPressing = (problems: ReadonlyArray<PassError>): PassError | undefined =>
  problems.find((problem) => judge(problem).next._tag !== "Done") ??
  problems.find((problem) => judge(problem).readiness?.state === "Stalled") ??
  problems[0];

/** The fields of the status that both kinds of server have. */
export const commonStatus = Effect.fnUntraced(function* (
  key: ServerKey,
  stored: StoredServer,
  { state, message }: Readiness,
  warnings: ReadonlyArray<Warning>,
) {
  const found = (yield* RealmRegistry).unclaimed(key);
  const listed = found?.toSorted((a, b) => (a.name < b.name ? -1 : 1)).slice(0, MAX_UNCLAIMED);
  const unclaimed = listed?.length ? { count: found!.length, principals: listed } : undefined;
  return {
    processed: state === "Ready",
    error: state === "Ready" ? "" : message,
    warnings: warnings.length > 0 ? warnings.map((warning) => warning.message) : undefined,
    unclaimed: found ? unclaimed : stored.status?.unclaimed,
  };
});

/** Sends an event for each warning that the status did not have before this pass. */
export const sendNewWarnings = Effect.fnUntraced(function* (
  { kind }: ServerType,
  stored: StoredServer,
  warnings: ReadonlyArray<Warning>,
) {
  for (const { reason, message } of warnings) {
    if (stored.status?.warnings?.includes(message)) continue;
    yield* (yield* Events).warning(kind, stored, reason, message);
  }
});

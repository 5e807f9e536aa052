import { Effect } from "effect";
import type { ExternalKdcSpec, StoredExternalKdc } from "../../api/external-kdc.ts";
import { serverKey } from "../../api/servers.ts";
import type { ExternalBackend } from "../../backends/external/backend.ts";
import { keyOf } from "../../kube/object.ts";
import type { Readiness } from "../../runtime/conditions.ts";
import { Stall } from "../../runtime/errors.ts";
import { report } from "../../runtime/status.ts";
import { EXTERNAL_KDC } from "../../servers/server.ts";
import { commonStatus, sendNewWarnings } from "../../servers/status.ts";
import { broadGrants, forbiddenTypes, months, warningsOf } from "../../servers/warnings.ts";
import { Caches } from "./caches.ts";
import { Sessions } from "./sessions.ts";

const specWarnings = warningsOf<ExternalKdcSpec>([broadGrants, months, forbiddenTypes]);

/** For principals of ours that the KDC no longer lets us read. */
export const unreadableProblem = (backend: ExternalBackend): Stall | undefined => {
  const all = backend.unreadable().toSorted(([a], [b]) => (a < b ? -1 : 1));
  if (!all[0]) return undefined;
  const [name, refusal] = all[0];
  const which = all.length > 1 ? `${name} and ${all.length - 1} more` : name;
  const message = `The operator can neither check nor revoke its principal ${which}: ${refusal.message.replace(/\.$/, "")}. The others are served.`;
  return new Stall({ reason: "KdcAccessDenied", message });
};

export const writeStatus = Effect.fnUntraced(function* (
  stored: StoredExternalKdc,
  spec: ExternalKdcSpec | undefined,
  readiness: Readiness,
) {
  const session = (yield* Sessions).get(keyOf(stored.metadata));
  const warnings = spec ? specWarnings(spec) : [];
  const { address, realmId, refusedCredentials } = stored.status ?? {};
  yield* report((yield* Caches).servers, stored, readiness, {
    ...(yield* commonStatus(serverKey("ExternalKdc", stored.metadata), stored, readiness, warnings)),
    ...(session
      ? { ...session.connection.status(), realmId: session.keys.id }
      : { address, realmId, refusedCredentials }),
  });
  yield* sendNewWarnings(EXTERNAL_KDC, stored, warnings);
});

import { Effect } from "effect";
import {
  type KrbServer,
  type KrbServerSpec,
  type KrbServerStatus,
  type StoredKrbServer,
} from "../../api/krb-server.ts";
import { KDC_LABEL, RESTORING_ANNOTATION } from "../../api/names.ts";
import { versionWarnings } from "../../backends/managed/kadmin/mit-version.ts";
import type { Hosts } from "../../backends/managed/names.ts";
import { isReady } from "../../servers/pods/pod.ts";
import { keyOf } from "../../kube/object.ts";
import type { Readiness } from "../../runtime/conditions.ts";
import { report } from "../../runtime/status.ts";
import { KRB_SERVER } from "../../servers/server.ts";
import { commonStatus, sendNewWarnings, suspended } from "../../servers/status.ts";
import { Caches, podsOf, possibleKdcsOf } from "./caches.ts";
import { podWarnings, specWarnings } from "./warnings.ts";

/** Undefined unless the server is being restored or is suspended. */
export const pausedReadiness = ({ metadata, spec }: KrbServer, wasReady: boolean): Readiness | undefined => {
  if (metadata.annotations?.[RESTORING_ANNOTATION] !== undefined) {
    const message = `A restore is under way. If it was cut short, run it again, or remove ${RESTORING_ANNOTATION}.`;
    return { state: "Reconciling", reason: "Restoring", message };
  }
  return spec.suspend ? suspended(wasReady) : undefined;
};

/** What a pass has found out beside readiness. A field that it did not get to stays as it is. */
export type Progress = Pick<KrbServerStatus, "rotation">;

export const writeStatus = Effect.fnUntraced(function* (
  stored: StoredKrbServer,
  spec: KrbServerSpec | undefined,
  hosts: Hosts,
  readiness: Readiness,
  progress: Progress,
) {
  const { servers, owned } = yield* Caches;
  const pods = podsOf(owned, stored);
  const isPaused = readiness.reason === "Suspended" || readiness.reason === "Restoring";
  const versions = isPaused ? [] : yield* versionWarnings(possibleKdcsOf(owned, stored));
  const warnings = [
    ...versions.map((message) => ({ reason: "UnknownKerberosVersion", message })),
    ...(spec ? [...podWarnings(spec, pods), ...specWarnings(spec)] : []),
  ];
  const fields = {
    ...(yield* commonStatus(keyOf(stored.metadata), stored, readiness, warnings)),
    replicas: pods.length,
    readyReplicas: pods.filter(isReady).length,
    selector: `${KDC_LABEL}=${stored.metadata.name}`,
    address: hosts.service,
    rotation: progress.rotation,
  };
  yield* report(servers, stored, readiness, fields, [
    "backup",
    "failover",
    ...(progress.rotation ? [] : ["rotation"]),
  ]);
  yield* sendNewWarnings(KRB_SERVER, stored, warnings);
});

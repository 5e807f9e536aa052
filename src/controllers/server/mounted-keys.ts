import { createHash } from "node:crypto";
import { Clock, Effect, Option } from "effect";
import { GROUP } from "../../api/names.ts";
import { Kadmin } from "../../backends/managed/kadmin/kadmin.ts";
import { type Kdc, targetOf } from "../../backends/managed/pods.ts";
import { timestamp } from "../../runtime/conditions.ts";
import { Caches } from "./caches.ts";
import type { ServerRealm } from "./database/realm.ts";
import { kdcKeytabs } from "./render/kdc-files.ts";

/** The kubelet refreshes a mounted Secret only every minute or so, but also whenever the pod changes. */
const REFRESH_ANNOTATION = `${GROUP}/refreshed-at`;
const REFRESH_EVERY_MS = 3000;

const askForRefresh = Effect.fnUntraced(function* ({ name, pod }: Kdc) {
  const now = yield* Clock.currentTimeMillis;
  if (!pod || now < Date.parse(pod.metadata.annotations?.[REFRESH_ANNOTATION] ?? "") + REFRESH_EVERY_MS)
    return;
  const metadata = { uid: pod.metadata.uid, annotations: { [REFRESH_ANNOTATION]: timestamp(now) } };
  yield* Effect.catchAll((yield* Caches).owned.pods.patch(pod.metadata, { metadata }), ({ message }) =>
    Effect.logWarning(`${name} gets its new keys only at the kubelet's next sync: ${message}`),
  );
});

/**
 * The KDCs that do not answer, or whose pods have yet to see the present master key and keytab, which their
 * kubelets are then asked to refresh. With `mustLogIn`, also those where that keytab does not log in.
 */
export const kdcsWithoutKeys = Effect.fnUntraced(function* (
  { keys, hosts }: ServerRealm,
  kdcs: ReadonlyArray<Kdc>,
  mustLogIn = false,
) {
  const kadmin = yield* Kadmin;
  const { stash, keytab } = kdcKeytabs(keys, hosts);
  const hash = createHash("sha256").update(stash, "base64").update(keytab, "base64").digest("hex");
  const lacksKeys = (kdc: Kdc) =>
    Effect.gen(function* () {
      const pod = yield* Effect.flatMap(Option.fromNullable(targetOf(kdc)), kadmin.openReadOnly);
      if ((yield* pod.mountedKeys) !== hash) return yield* Effect.as(askForRefresh(kdc), true);
      return mustLogIn && !(yield* pod.logsIn);
    }).pipe(
      Effect.scoped,
      Effect.timeout("8 seconds"),
      Effect.orElseSucceed(() => true),
    );
  return yield* Effect.filter(kdcs, lacksKeys, { concurrency: "unbounded" });
});

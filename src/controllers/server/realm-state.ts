import { Effect } from "effect";
import type { KrbServer } from "../../api/krb-server.ts";
import type { Hosts } from "../../backends/managed/names.ts";
import { KubeError } from "../../kube/errors.ts";
import type { ObjectKey } from "../../kube/object.ts";
import type { RealmState } from "../../realm/realm.ts";
import { RealmRegistry } from "../../realm/registry.ts";
import { type PassError, Stall } from "../../runtime/errors.ts";
import { openForRevocation } from "./database/revocation-only.ts";
import { PrimarySessions } from "./database/sessions.ts";
import { PrimaryMonitor } from "./failover/monitor.ts";

/** Sets a state that has a realm, which lets the Principals controller use the open session. */
export const registerRealm = Effect.fnUntraced(function* (key: ObjectKey, state: RealmState) {
  yield* (yield* RealmRegistry).setState(key, state);
  const session = (yield* PrimarySessions).get(key);
  if (session) session.registered = true;
});

/** Sets the state first, so that the Principals controller has stopped using the session when it closes. */
export const closeRealm = Effect.fnUntraced(function* (key: ObjectKey, state: RealmState) {
  yield* (yield* RealmRegistry).setState(key, state);
  yield* (yield* PrimarySessions).close(key);
});

/** Marks the realm Unavailable after a failed pass. Revocation goes on unless `server` is paused or undecodable, and so absent. */
export const registerFailure = Effect.fnUntraced(function* (
  key: ObjectKey,
  server: KrbServer | undefined,
  hosts: Hosts,
  error: PassError,
) {
  // A failed request to the API server says nothing about a KDC whose session is still in use.
  const isInUse = (yield* PrimarySessions).get(key)?.registered;
  if (error instanceof KubeError && (error.status === 409 || isInUse)) return;
  const { unlessCutOff } = yield* PrimaryMonitor;
  const realm =
    server &&
    (yield* Effect.orElseSucceed(unlessCutOff(server)(openForRevocation(server, hosts)), () => undefined));
  const state: RealmState = { _tag: "Unavailable", cause: error.message, realm };
  if (realm) return yield* registerRealm(key, state);
  yield* error instanceof Stall ? closeRealm(key, state) : (yield* RealmRegistry).setState(key, state);
});

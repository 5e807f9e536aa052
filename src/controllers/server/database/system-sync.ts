import { Cache, Clock, Data, Effect, Either, type Redacted } from "effect";
import { type KrbServer, KrbServers, type Trust } from "../../../api/krb-server.ts";
import {
  ADMIN,
  adminPrincipal,
  describeUndoneEdit,
  planSystem,
  podPrincipals,
  realmPrincipals,
} from "../../../backends/managed/system-principals.ts";
import type { Principal } from "../../../kerberos/principal.ts";
import type { RealmKeys } from "../../../kerberos/realm-keys.ts";
import { keyOf } from "../../../kube/object.ts";
import { nameOf } from "../../../lifecycle/change.ts";
import type { PrincipalStore } from "../../../realm/backend.ts";
import { timestamp } from "../../../runtime/conditions.ts";
import { type PassError, Retry, Stall } from "../../../runtime/errors.ts";
import { warnAndLog } from "../../../runtime/events.ts";
import { Caches } from "../caches.ts";
import type { ServerRealm } from "./realm.ts";
import { trustNames, trustPassword, trustPrincipals } from "./trusts.ts";

/** Twice the number of trusts that a spec can have. */
const CACHED_TRUSTS = 64;

type TrustInput = Pick<Trust, "realm" | "allow" | "pac"> & { readonly password: Redacted.Redacted<string> };

/** Deriving keys from a password is slow, so these principals are not computed again in each pass. */
export const makePrincipalCache = Effect.fnUntraced(function* (keys: RealmKeys) {
  const lookup = (trust: TrustInput) => Effect.sync(() => trustPrincipals(keys.realm, trust, trust.password));
  const trusts = yield* Cache.make({ capacity: CACHED_TRUSTS, timeToLive: Infinity, lookup });
  return {
    admin: yield* Effect.cached(Effect.sync(() => adminPrincipal(keys))),
    trust: (trust: TrustInput) => trusts.get(Data.struct(trust)),
  };
});

export type PrincipalCache = Effect.Effect.Success<ReturnType<typeof makePrincipalCache>>;

/**
 * Disables admin/admin if `spec.deny` names it, and returns any other principal as it is. A pattern does not
 * count, so that one meant for tenants cannot lock the administrators out.
 */
export const disableIfDenied = ({ spec }: KrbServer, principal: Principal): Principal =>
  principal.name === ADMIN && principal.enabled && spec.deny?.includes(ADMIN)
    ? { ...principal, enabled: false }
    : principal;

/** The principals that the server itself needs. `keep` names those of trusts whose password cannot be read. */
export const desiredSystemPrincipals = Effect.fnUntraced(function* (
  { server, keys, hosts }: ServerRealm,
  cache: PrincipalCache,
) {
  const { secrets } = (yield* Caches).owned;
  const desired = [
    ...realmPrincipals(keys, yield* cache.admin).map((principal) => disableIfDenied(server, principal)),
    ...podPrincipals(keys, [hosts.primary, ...hosts.replicas].slice(0, server.spec.replicas)),
  ];
  const keep: Array<string> = [];
  const problems: Array<PassError> = [];
  for (const trust of server.spec.trusts ?? []) {
    const key = keyOf({ namespace: server.metadata.namespace, name: trust.passwordSecretRef.name });
    const password = yield* Effect.either(
      Effect.flatMap(secrets.refresh(key), (secret) => trustPassword(trust, secret)),
    );
    if (Either.isRight(password)) {
      const { realm, allow, pac } = trust;
      desired.push(...(yield* cache.trust({ realm, allow, pac, password: password.right })));
    } else {
      keep.push(...trustNames(keys.realm, trust));
      problems.push(password.left);
    }
  }
  return { desired, keep, problems };
});

const unreadableKeys = (names: ReadonlyArray<string>, masterVersion: number): Stall =>
  new Stall({
    reason: "KeyUnreadable",
    message: `The keys of ${names.slice(0, 3).join(", ")} cannot be decrypted. If a master key of a SHA-2 type was added, run kdb5_util use_mkey ${masterVersion} and kdb5_util update_princ_encryption in the primary's pod. Otherwise delete them with kadmin.local, and they are made again.`,
  });

/** Writes the system principals, and returns a problem for each that could not be written. */
export const syncSystemPrincipals = Effect.fnUntraced(function* (
  server: KrbServer,
  store: PrincipalStore,
  desired: ReadonlyArray<Principal>,
  keep: ReadonlyArray<string>,
  masterVersion = 1,
) {
  const { changes, taken, unreadable } = planSystem(store.principals, desired, keep);
  const results = changes.length > 0 ? yield* store.apply(changes) : undefined;
  const problems: Array<Retry | Stall> = [];
  for (const change of changes) {
    const name = nameOf(change);
    const result = results?.get(name);
    const undone = result?._tag === "Written" && describeUndoneEdit(change);
    if (undone) {
      // An event that repeats the last one is dropped. The time makes each repetition of an edit show.
      const message = `${undone} (${timestamp(yield* Clock.currentTimeMillis)})`;
      yield* warnAndLog(KrbServers, server, "HandEditUndone", message);
    } else if (result?._tag === "Conflict") {
      problems.push(new Retry({ reason: "Conflict", message: `Someone else is changing ${name}.` }));
    } else if (result?._tag === "Refused") {
      problems.push(
        new Stall({ reason: result.reason, message: `The principal ${name}: ${result.message}.` }),
      );
    }
  }
  for (const name of taken) {
    const message = `The principal ${name} was made by hand. Delete it for the operator to manage it.`;
    problems.push(new Stall({ reason: "PrincipalTaken", message }));
  }
  return unreadable.length > 0 ? [...problems, unreadableKeys(unreadable, masterVersion)] : problems;
});

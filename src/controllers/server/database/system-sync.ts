import { Clock, Effect, Either, Redacted } from "effect";
import { type KrbServer, KrbServers } from "../../../api/krb-server.ts";
import type { KadminError } from "../../../backends/managed/kadmin/error.ts";
import type { Hosts } from "../../../backends/managed/names.ts";
import {
  ADMIN,
  describeUndoneEdit,
  planSystem,
  podPrincipals,
  realmPrincipals,
} from "../../../backends/managed/system-principals.ts";
import type { Principal } from "../../../kerberos/principal.ts";
import type { KubeError } from "../../../kube/errors.ts";
import { keyOf } from "../../../kube/object.ts";
import { nameOf } from "../../../lifecycle/change.ts";
import { timestamp } from "../../../runtime/conditions.ts";
import { Retry, Stall } from "../../../runtime/errors.ts";
import { Events } from "../../../runtime/events.ts";
import { Caches } from "../caches.ts";
import type { ServerRealm } from "./realm.ts";
import type { PrimarySession } from "./sessions.ts";
import { trustNames, trustPassword, trustPrincipals } from "./trusts.ts";

export type Problem = Stall | Retry | KubeError;

/** The server's own principals. */
export interface DesiredPrincipals {
  readonly wanted: ReadonlyArray<Principal>;
  /** Names that are to stay as they are. */
  readonly keep: ReadonlyArray<string>;
  readonly problems: ReadonlyArray<Problem>;
}

/** A pattern does not count, so that one meant for tenants cannot lock the administrators out. */
export const deniesAdmin = ({ spec }: KrbServer): boolean => spec.deny?.includes(ADMIN) ?? false;

/** A trust whose password cannot be read stays as it is. */
export const desiredSystemPrincipals = (
  { server, keys }: ServerRealm,
  hosts: Hosts,
  { derived }: PrimarySession,
): Effect.Effect<DesiredPrincipals, never, Caches> =>
  Effect.gen(function* () {
    const { secrets } = (yield* Caches).owned;
    derived.nextRound();
    const wanted: Array<Principal> = [
      ...derived
        .get("realm", () => realmPrincipals(keys))
        .map((principal) =>
          principal.name === ADMIN && deniesAdmin(server) ? { ...principal, enabled: false } : principal,
        ),
      ...podPrincipals(keys, [hosts.primary, ...hosts.replicas].slice(0, server.spec.replicas)),
    ];
    const keep: Array<string> = [];
    const problems: Array<Problem> = [];
    for (const trust of server.spec.trusts ?? []) {
      const key = keyOf({ namespace: server.metadata.namespace, name: trust.passwordSecretRef.name });
      const password = yield* secrets.refresh(key).pipe(
        Effect.flatMap((secret) =>
          Either.mapLeft(
            trustPassword(trust, secret),
            (message) => new Stall({ reason: "PasswordNotFound", message }),
          ),
        ),
        Effect.either,
      );
      if (Either.isRight(password)) {
        const id = keys.mac("trust", trust.realm, trust.allow, Redacted.value(password.right));
        wanted.push(...derived.get(id, () => trustPrincipals(keys.realm, trust, password.right)));
      } else {
        keep.push(...trustNames(keys.realm, trust));
        problems.push(password.left);
      }
    }
    return { wanted, keep, problems };
  });

const unreadableKeys = (names: ReadonlyArray<string>): Stall =>
  new Stall({
    reason: "KeyUnreadable",
    message: `The keys of ${names.slice(0, 3).join(", ")} cannot be decrypted. If a master key of a SHA-2 type was added, run kdb5_util use_mkey 1 and kdb5_util update_princ_encryption in the primary's pod. Otherwise delete them with kadmin.local, and they are made again.`,
  });

/** Brings the server's own principals to what is wanted, and gives what stood in the way. */
export const syncSystemPrincipals = (
  server: KrbServer,
  { backend }: PrimarySession,
  { wanted, keep }: DesiredPrincipals,
): Effect.Effect<ReadonlyArray<Problem>, KadminError, Events> =>
  Effect.gen(function* () {
    const { changes, taken, unreadable } = planSystem(backend.principals, wanted, keep);
    const results = new Map(changes.length > 0 ? yield* backend.apply(changes) : []);
    const written = changes.filter((change) => results.get(nameOf(change))?._tag === "Written");
    const conflicts = [...results].flatMap(([name, { _tag }]) => (_tag === "Conflict" ? [name] : []));
    const refused = [...results].flatMap(([name, result]) =>
      result._tag === "Refused" ? [[name, result] as const] : [],
    );
    for (const text of written.flatMap((change) => describeUndoneEdit(change) ?? [])) {
      // With the time, the same edit is reported each time that it is made.
      const message = `${text} (${timestamp(yield* Clock.currentTimeMillis)})`;
      yield* (yield* Events).warning(KrbServers, server, "HandEditUndone", message);
      yield* Effect.logWarning(message);
    }
    return [
      ...conflicts.map(
        (name) => new Retry({ reason: "Conflict", message: `Someone else is changing ${name}.` }),
      ),
      ...refused.map(
        ([name, { reason, message }]) => new Stall({ reason, message: `The principal ${name}: ${message}.` }),
      ),
      ...taken.map((name) => {
        const message = `The principal ${name} was made by hand. Delete it for the operator to manage it.`;
        return new Stall({ reason: "PrincipalTaken", message });
      }),
      ...(unreadable.length > 0 ? [unreadableKeys(unreadable)] : []),
    ];
  });

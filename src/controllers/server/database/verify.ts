import { Clock, Effect } from "effect";
import { KrbServers } from "../../../api/krb-server.ts";
import type { KadminError } from "../../../backends/managed/kadmin/error.ts";
import type { Kadmin } from "../../../backends/managed/kadmin/kadmin.ts";
import { compareFreshness } from "../../../backends/managed/kadmin/update-log.ts";
import { isReady, type Kdc } from "../../../backends/managed/pods.ts";
import { freshestOf, mayHaveData } from "../../../backends/managed/replicas/seed-source.ts";
import { GRACE_MS, inspectReplicas, RETRY_MS } from "../../../backends/managed/replicas/volumes.ts";
import { nameOf } from "../../../lifecycle/change.ts";
import { RealmRegistry } from "../../../realm/registry.ts";
import { Stall, Wait } from "../../../runtime/errors.ts";
import { Events } from "../../../runtime/events.ts";
import { realmOf, type ServerRealm } from "./realm.ts";
import type { PrimarySession } from "./sessions.ts";

export interface Inspection {
  /** The database was moved out of the way. The session is of no more use, and the volume is empty. */
  readonly wasSetAside: boolean;
  readonly fullReplicas: ReadonlyArray<Kdc>;
}

const setAside = (
  { server }: ServerRealm,
  { session }: PrimarySession,
  as: "damaged" | "outdated",
  finding: string,
) =>
  Effect.gen(function* () {
    const folder = yield* session.setAside(as);
    const message = `${finding} Its files are kept in ${folder}, and the realm is filled again.`;
    const reason = as === "damaged" ? "DatabaseDamaged" : "DatabaseOutdated";
    yield* (yield* Events).warning(KrbServers, server, reason, message);
    yield* Effect.logWarning(message);
    return { wasSetAside: true, fullReplicas: [] };
  });

/**
 * Sets a seeded primary's database aside if it is damaged, or older than a replica's. Each replica is asked
 * once in a session, and again while it is not ready, since refusing an older database makes it so.
 */
export const inspectVolume = (
  realm: ServerRealm,
  held: PrimarySession,
  primary: Kdc,
  replicas: ReadonlyArray<Kdc>,
): Effect.Effect<Inspection, KadminError | Stall | Wait, Kadmin | Events> =>
  Effect.gen(function* () {
    const { fault } = held.session;
    if (fault?._tag === "Damaged") {
      return yield* setAside(
        realm,
        held,
        "damaged",
        `The database of ${primary.name} is damaged (${fault.cause}).`,
      );
    }
    if (fault) {
      const message = `The database of ${primary.name} cannot be read (${fault.cause}). Mend that, or restore a backup with --replace, or delete the pod and its volume claim to have it filled again.`;
      return yield* new Stall({ reason: "DatabaseUnreadable", message });
    }

    // The replicas first, so that what they receive meanwhile cannot make them look fresher.
    const answers = yield* inspectReplicas(
      replicas.filter(({ pod }) => !isReady(pod) || !held.compared.has(pod?.metadata.uid)),
    );
    const [own, freshest] = [yield* held.session.freshness, freshestOf(answers, realm.keys.id)];
    if (freshest && compareFreshness(freshest.freshness, own) > 0) {
      const finding = `The database of ${primary.name} is older than that of ${freshest.member.name}.`;
      return yield* setAside(realm, held, "outdated", finding);
    }
    for (const { _tag, member } of answers)
      if (_tag !== "Unknown") held.compared.add(member.pod?.metadata.uid);

    const silent = answers.find(({ _tag, member }) => _tag === "Unknown" && mayHaveData(member));
    const now = yield* Clock.currentTimeMillis;
    if (silent && !held.verified && !isReady(primary.pod) && now < held.openedAt + GRACE_MS) {
      const message = `The primary waits a moment for ${silent.member.name}, which may hold a fresher database.`;
      return yield* new Wait({ reason: "WaitingForReplicas", message, wakeAt: now + RETRY_MS });
    }
    return {
      wasSetAside: false,
      fullReplicas: answers.filter(({ isFull }) => isFull).map(({ member }) => member),
    };
  });

/** Once in a session: disables again what an older database has enabled, and then lets the KDC start. */
export const verifyVolume = (
  realm: ServerRealm,
  held: PrimarySession,
): Effect.Effect<void, KadminError, RealmRegistry | Events> =>
  Effect.gen(function* () {
    if (held.verified) return;
    const lost = yield* (yield* RealmRegistry).lostRevocations(realmOf(realm, held.backend));
    if (lost.length > 0) {
      // What the KDC refuses now is tried again with each inventory.
      yield* held.backend.apply(lost);
      const message = `The database is from before some principals were disabled. They are being disabled again: ${lost.slice(0, 20).map(nameOf).join(", ")}.`;
      yield* (yield* Events).warning(KrbServers, realm.server, "RevokedAgain", message);
    }
    yield* held.session.markVerified;
    held.verified = true;
  });

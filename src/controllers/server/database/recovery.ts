import { Clock, Effect, Either } from "effect";
import { KrbServers } from "../../../api/krb-server.ts";
import { KadminError } from "../../../backends/managed/kadmin/error.ts";
import { compareFreshness } from "../../../backends/managed/kadmin/update-log.ts";
import type { Kdc } from "../../../backends/managed/pods.ts";
import { isReady } from "../../../servers/pods/pod.ts";
import { chooseSource, freshestOf, mayHaveData } from "../../../backends/managed/replicas/fill-source.ts";
import {
  dumpReplica,
  GRACE_MS,
  inspectReplicas,
  RETRY_MS,
} from "../../../backends/managed/replicas/volumes.ts";
import { planSystem } from "../../../backends/managed/system-principals.ts";
import { overlaid, switchedPrincipals } from "../../../backends/managed/system-switch.ts";
import { readDump } from "../../../kerberos/dump.ts";
import type { Principal } from "../../../kerberos/principal.ts";
import { nameOf } from "../../../lifecycle/change.ts";
import { RealmRegistry } from "../../../realm/registry.ts";
import { Stall, Wait } from "../../../runtime/errors.ts";
import { Events, warnAndLog } from "../../../runtime/events.ts";
import { realmMismatch } from "../identity.ts";
import { convertDatabase, masterKeyStateOf } from "./older-generation.ts";
import { realmOf, type ServerRealm } from "./realm.ts";
import type { PrimarySession } from "./sessions.ts";

/**
 * Sets the primary's database aside if it is damaged, or older than a replica's. The volume is then empty,
 * and only a new session can fill it. One from before a rotation is converted. Each replica is compared
 * once in a session, and again while it is not ready, since refusing an older database makes a replica unready.
 */
export const inspectDatabase = Effect.fnUntraced(function* (
  realm: ServerRealm,
  session: PrimarySession,
  primary: Kdc,
  replicas: ReadonlyArray<Kdc>,
) {
  const setAside = Effect.fnUntraced(function* (as: "damaged" | "outdated", finding: string) {
    const folder = yield* session.kadmin.setAside(as);
    const message = `The database of ${primary.name} ${finding}. Its files are kept in ${folder}, and the realm is filled again.`;
    const reason = as === "damaged" ? "DatabaseDamaged" : "DatabaseOutdated";
    yield* warnAndLog(KrbServers, realm.server, reason, message);
    return { wasReplaced: true, fullReplicas: [] };
  });

  const { fault } = session.kadmin;
  if (fault?._tag === "Damaged") return yield* setAside("damaged", `is damaged (${fault.cause})`);
  const keyState = yield* masterKeyStateOf(realm, session, primary);
  if (keyState === "Dropped") {
    return yield* setAside(
      "outdated",
      "is from before a rotation, and the realm Secret no longer has its master key. Only a backup can bring back its hand-made principals and people's passwords",
    );
  }
  if (fault && keyState !== "Older") {
    const message = `The database of ${primary.name} cannot be read (${fault.cause}). Repair that, or restore a backup with --replace, or delete the pod and its volume claim to have it filled again.`;
    return yield* new Stall({ reason: "DatabaseUnreadable", message });
  }

  // The replicas are read first, so that updates they receive meanwhile cannot make them look fresher.
  const volumes = yield* inspectReplicas(
    replicas.filter(({ pod }) => !isReady(pod) || !session.compared.has(pod?.metadata.uid)),
  );
  const [own, freshest] = [yield* session.kadmin.freshness, freshestOf(volumes, realm.keys.id)];
  if (freshest && compareFreshness(freshest.freshness, own) > 0) {
    return yield* setAside("outdated", `is older than that of ${freshest.kdc.name}`);
  }
  for (const { _tag, kdc } of volumes) if (_tag !== "Unknown") session.compared.add(kdc.pod?.metadata.uid);

  const unknown = volumes.find(({ _tag, kdc }) => _tag === "Unknown" && mayHaveData(kdc));
  const now = yield* Clock.currentTimeMillis;
  const mayWait = unknown && !session.verified && now < session.openedAt + GRACE_MS;
  // Writes would make an older database look fresher, so they wait too if the KDC has started unchecked.
  if (mayWait && (!isReady(primary.pod) || (yield* session.kadmin.servesUnverified))) {
    const message = `The primary waits a moment for ${unknown.kdc.name}, which may have a fresher database.`;
    return yield* new Wait({ reason: "WaitingForReplicas", message, wakeAt: now + RETRY_MS });
  }
  if (keyState === "Older") yield* convertDatabase(realm, session, primary, own.epoch);
  return {
    wasReplaced: keyState === "Older",
    fullReplicas: volumes.filter(({ isFull }) => isFull).map(({ kdc }) => kdc),
  };
});

const findSource = Effect.fnUntraced(function* (
  { server, keys }: ServerRealm,
  { openedAt }: PrimarySession,
  replicas: ReadonlyArray<Kdc>,
) {
  const volumes = yield* inspectReplicas(replicas);
  const now = yield* Clock.currentTimeMillis;
  const source = chooseSource(volumes, keys.id, now >= openedAt + GRACE_MS);
  if (source._tag === "OtherRealm") return yield* realmMismatch(server, source.kdc);
  if (source._tag !== "Undecided") return freshestOf(volumes, keys.id);
  const names = source.unknown.map(({ name }) => name).join(", ");
  const message = `The primary is empty, and waits for ${names}, which may have the database. If that is lost, delete the pod and its volume claim.`;
  return yield* new Wait({ reason: "WaitingForReplicas", message, wakeAt: now + RETRY_MS });
});

/** Fills the primary from the freshest replica, the keytab Secrets and the `system` principals, in one load. */
export const fillEmptyDatabase = Effect.fnUntraced(function* (
  realm: ServerRealm,
  session: PrimarySession,
  replicas: ReadonlyArray<Kdc>,
  system: ReadonlyArray<Principal>,
) {
  const source = yield* findSource(realm, session, replicas);
  const dump = source && (yield* dumpReplica(source.kdc));
  const base = dump
    ? yield* Either.mapLeft(
        readDump(realm.keys, dump),
        (cause) => new KadminError({ message: `The database of ${source.kdc.name} ${cause}` }),
      )
    : new Map<string, Principal>();
  const recorded = yield* (yield* RealmRegistry).refill(realmOf(realm, session.backend), base);
  const own = planSystem(base, system, []).changes.flatMap((change) =>
    change._tag === "Remove" ? [] : [change.after],
  );
  const switched = dump ? switchedPrincipals(realm.keys, overlaid(base, recorded), system) : [];
  const contents = { keys: realm.keys, base: dump, replicaEpoch: source?.freshness.epoch };
  yield* session.kadmin.fill([...recorded, ...own, ...switched], contents);
  session.volume = { _tag: "Filled", realmId: realm.keys.id };

  const copied = source ? `${base.size} principals from ${source.kdc.name} and ` : "";
  const message = `Filled the empty primary with ${copied}${recorded.length} principals from keytab Secrets.`;
  yield* (yield* Events).normal(KrbServers, realm.server, "Seeded", message);
  yield* Effect.logInfo(message);
});

/** Disables again the principals that were revoked after this copy of the database was made. */
export const reapplyRevocations = Effect.fnUntraced(function* (
  realm: ServerRealm,
  { backend }: PrimarySession,
) {
  const lost = yield* (yield* RealmRegistry).lostRevocations(realmOf(realm, backend));
  if (lost.length === 0) return;
  // A change that the KDC refuses here is tried again with each inventory.
  yield* backend.apply(lost);
  const message = `The database is from before some principals were disabled. They are being disabled again: ${lost.slice(0, 20).map(nameOf).join(", ")}.`;
  yield* (yield* Events).warning(KrbServers, realm.server, "RevokedAgain", message);
});

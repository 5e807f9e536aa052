import { Clock, Effect, Either } from "effect";
import { KrbServers } from "../../../api/krb-server.ts";
import { KadminError } from "../../../backends/managed/kadmin/error.ts";
import type { Kadmin } from "../../../backends/managed/kadmin/kadmin.ts";
import type { Kdc } from "../../../backends/managed/pods.ts";
import { chooseSource, freshestOf } from "../../../backends/managed/replicas/seed-source.ts";
import {
  dumpReplica,
  GRACE_MS,
  inspectReplicas,
  RETRY_MS,
} from "../../../backends/managed/replicas/volumes.ts";
import { planSystem } from "../../../backends/managed/system-principals.ts";
import { readDump } from "../../../kerberos/dump.ts";
import type { Principal } from "../../../kerberos/principal.ts";
import { RealmRegistry } from "../../../realm/registry.ts";
import { type Stall, Wait } from "../../../runtime/errors.ts";
import { Events } from "../../../runtime/events.ts";
import { realmMismatch } from "../identity.ts";
import { realmOf, type ServerRealm } from "./realm.ts";
import type { PrimarySession } from "./sessions.ts";

const findSource = (
  { server, keys }: ServerRealm,
  { openedAt }: PrimarySession,
  replicas: ReadonlyArray<Kdc>,
) =>
  Effect.gen(function* () {
    const answers = yield* inspectReplicas(replicas);
    const now = yield* Clock.currentTimeMillis;
    const source = chooseSource(answers, keys.id, now >= openedAt + GRACE_MS);
    if (source._tag === "OtherRealm") return yield* realmMismatch(server, source.member);
    if (source._tag !== "Undecided") return freshestOf(answers, keys.id);
    const names = source.silent.map(({ name }) => name).join(", ");
    const message = `The primary is empty, and waits for ${names}, which may hold the database. If that is lost, delete the pod and its volume claim.`;
    return yield* new Wait({ reason: "WaitingForReplicas", message, wakeAt: now + RETRY_MS });
  });

/** Fills an empty primary: the freshest replica's database, the Secrets' records, and `system`. */
export const initializeDatabase = (
  realm: ServerRealm,
  held: PrimarySession,
  replicas: ReadonlyArray<Kdc>,
  system: ReadonlyArray<Principal>,
): Effect.Effect<void, KadminError | Stall | Wait, Kadmin | RealmRegistry | Events> =>
  Effect.gen(function* () {
    const source = yield* findSource(realm, held, replicas);
    const dump = source && (yield* dumpReplica(source.member));
    const base = dump
      ? yield* Either.mapLeft(
          readDump(realm.keys, dump),
          (cause) => new KadminError({ message: `The database of ${source.member.name} ${cause}` }),
        )
      : new Map<string, Principal>();
    const recorded = yield* (yield* RealmRegistry).refill(realmOf(realm, held.backend), base);
    const own = planSystem(base, system, []).changes.flatMap((change) =>
      change._tag === "Remove" ? [] : [change.after],
    );
    yield* held.session.seed([...recorded, ...own], dump, source?.freshness.epoch);
    held.volume = { _tag: "Seeded", realmId: realm.keys.id };

    const copied = source ? `${base.size} principals from ${source.member.name} and ` : "";
    const message = `Filled the empty primary with ${copied}${recorded.length} principals from keytab Secrets.`;
    yield* (yield* Events).normal(KrbServers, realm.server, "Seeded", message);
    yield* Effect.logInfo(message);
  });

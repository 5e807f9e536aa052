import type { FileSystem } from "@effect/platform/FileSystem";
import { Effect, Fiber } from "effect";
import type { StoredKrbServer } from "../../api/krb-server.ts";
import { serverTitle } from "../../api/servers.ts";
import { primaryPod } from "../../backends/managed/names.ts";
import { typeName } from "../../kerberos/encryption-types.ts";
import type { KubeError } from "../../kube/errors.ts";
import type { Kube } from "../../kube/kube.ts";
import { CommandError } from "../errors.ts";
import { progress } from "../output.ts";
import { readDatabase } from "../realm/database.ts";
import type { KdcEntry } from "../realm/entries.ts";
import { listKdcs } from "../realm/kdcs.ts";
import { hasRealmKey, keyTimeOf, ownerOf, stateOf } from "../realm/principal.ts";
import type { Server } from "../realm/server.ts";
import { readSchedule } from "./objects.ts";
import { keyAgeOf, type Rotation, type Row, timeText } from "./row.ts";
import type { Scheduled } from "./schedule.ts";

type Schedule = (principal: Scheduled) => Rotation;

const rotationOf = (entry: KdcEntry, { status }: StoredKrbServer, schedule: Schedule): Rotation => {
  const { name, state } = entry;
  if (hasRealmKey(entry)) {
    const { phase, nextTime } = status?.rotation ?? {};
    if (phase === "Staged") return { rotation: "staged" };
    return nextTime ? { rotation: "scheduled", nextRotation: nextTime } : { rotation: "none" };
  }
  if (!state) return { rotation: ownerOf(entry).origin === "Principals" ? "unknown" : "none" };
  if (state.revokedAt || state.denied) return { rotation: "none" };
  const { namespace, holder, source, keyedAt, retiring, stagedVersion } = state;
  return schedule({
    name,
    namespace,
    holder: holder ?? undefined,
    keyState: { source, keyedAt, retiring: retiring ?? undefined },
    isStaged: stagedVersion !== null,
  });
};

export const rowOf = (entry: KdcEntry, server: StoredKrbServer, schedule: Schedule, now: number): Row => ({
  name: entry.name,
  ...ownerOf(entry),
  state: stateOf(entry, now),
  version: entry.key?.version,
  encryptionType: entry.key && typeName(entry.key.type),
  ...keyAgeOf(keyTimeOf(entry, server), now),
  ...rotationOf(entry, server, schedule),
  expires: timeText(entry.expiresAt),
});

/** Reads the pod `only`, or else the primary, or a replica if that fails. */
export const listKrbServer = (
  server: Server,
  only: string | undefined,
  now: number,
): Effect.Effect<
  { readonly kdc: string; readonly rows: ReadonlyArray<Row> },
  KubeError | CommandError,
  Kube | FileSystem
> =>
  Effect.gen(function* () {
    const all = yield* listKdcs(server);
    const kdcs = all.filter(({ pod }) => only === undefined || pod === only);
    if (kdcs.length === 0) {
      const pods = all.map(({ pod }) => pod).join(", ");
      return yield* new CommandError(`${serverTitle(server.key)} has no KDC ${only}. Its KDCs: ${pods}.`);
    }
    const reading = yield* Effect.fork(readDatabase(kdcs, server.spec.realm));
    const namespaces = Effect.map(Fiber.join(reading), ({ entries }) =>
      entries.flatMap(({ state }) => state?.namespace ?? []),
    );
    const schedule = yield* readSchedule(server, namespaces, now);
    const { kdc, entries } = yield* Fiber.join(reading);
    if (only === undefined && kdc !== primaryPod(server.name))
      yield* progress(`The primary cannot be read, so this is from ${kdc}, which may be behind.`);
    return {
      kdc,
      rows: entries.map((entry) => rowOf(entry, server.stored as StoredKrbServer, schedule, now)),
    };
  });

import type { FileSystem } from "@effect/platform/FileSystem";
import { Clock, Effect, type Scope } from "effect";
import type { S3 } from "../api/backup.ts";
import type { KrbServer } from "../api/krb-server.ts";
import type { KubeError } from "../kube/errors.ts";
import type { Kube } from "../kube/kube.ts";
import { keyOf, type Ref } from "../kube/object.ts";
import { findRealmId } from "./deployed.ts";
import type { Destination } from "./destination/destination.ts";
import { runPod } from "./destination/pod.ts";
import { readS3Credentials } from "./destination/s3-credentials.ts";
import { s3Destination } from "./destination/s3.ts";
import { dialFrom } from "./destination/tunnel.ts";
import { openVolume } from "./destination/volume.ts";
import { BackupError, UnreachableError } from "./errors.ts";
import { chooseLatest } from "./latest.ts";
import { findServer } from "./lookup.ts";
import { report } from "./replace.ts";
import { backupsIn, type StoredBackup } from "./stored.ts";

// How the command, which may run outside the cluster, reads a server's destination.

type Fetch<A, R = never> = Effect.Effect<A, BackupError | KubeError, Kube | FileSystem | R>;

interface Listed {
  readonly destination: Destination;
  readonly names: ReadonlyArray<string>;
}

const listed = (destination: Destination): Fetch<Listed> =>
  Effect.map(destination.list, (names) => ({ destination, names }));

/** A Service's name, which only the cluster's DNS knows. */
const isInCluster = (endpoint: string): boolean =>
  /^https?:\/\/((?!localhost\b)[-\w]+|[-\w]+\.[-\w]+\.svc(\.[-.\w]*)?)(:\d+)?\/?$/.test(endpoint);

const listBucket = Effect.fnUntraced(function* (server: KrbServer, s3: S3) {
  const credentials = yield* readS3Credentials(server.metadata.namespace, s3);
  const throughPod = runPod(server, "restore").pipe(
    Effect.flatMap(dialFrom),
    Effect.flatMap((dial) => listed(s3Destination(s3, credentials, dial))),
  );
  if (isInCluster(s3.endpoint)) return yield* throughPod;
  return yield* Effect.catchAll(listed(s3Destination(s3, credentials)), (error) =>
    error instanceof UnreachableError
      ? Effect.zipRight(report(`${error.message} Trying from inside the cluster`), throughPod)
      : error,
  );
});

const listDestination = (server: KrbServer): Fetch<Listed, Scope.Scope> => {
  const { s3, persistentVolumeClaim } = server.spec.backup ?? {};
  if (s3) return listBucket(server, s3);
  if (persistentVolumeClaim)
    return Effect.flatMap(openVolume(server, persistentVolumeClaim.name, "restore"), listed);
  return new BackupError(
    `KrbServer ${keyOf(server.metadata)} has no spec.backup to say where its backups are. Add it, or use --file.`,
  );
};

/** The backups of all servers at this server's destination, the newest first. */
export const listBackups = (ref: Ref): Fetch<ReadonlyArray<StoredBackup>> =>
  Effect.flatMap(findServer(ref), listDestination).pipe(
    Effect.map(({ names }) => backupsIn(names)),
    Effect.scoped,
  );

const latestName = Effect.fnUntraced(function* ({ metadata }: KrbServer, names: ReadonlyArray<string>) {
  const createdAt = Date.parse(metadata.creationTimestamp!);
  const target = { server: metadata, createdAt, realmId: yield* findRealmId(metadata) };
  const { backup, passedOver } = yield* chooseLatest(names, target, yield* Clock.currentTimeMillis);
  if (passedOver[0]) {
    yield* report(`Passing over the later backups of an empty or a new realm, up to ${passedOver[0].name}`);
  }
  return backup.name;
});

/** The encrypted file of that name, with or without the bucket's prefix, or else the server's latest. */
export const fetchBackup = (ref: Ref, wanted: string | undefined): Fetch<Buffer> =>
  Effect.gen(function* () {
    const server = yield* findServer(ref);
    const { destination, names } = yield* listDestination(server);
    const prefix = server.spec.backup?.s3?.prefix ?? "";
    const name =
      wanted === undefined
        ? yield* latestName(server, names)
        : names.find((one) => one === wanted || prefix + one === wanted);
    if (name === undefined) {
      return yield* new BackupError(`The destination has no file ${wanted}. To see what it has, use --list.`);
    }
    yield* report(`Reading ${name}`);
    return yield* destination.read(name);
  }).pipe(Effect.scoped);

import { FileSystem } from "@effect/platform/FileSystem";
import { Context, Effect, Layer, type Scope } from "effect";
import type { BackupSpec } from "../../api/backup.ts";
import type { KrbServer } from "../../api/krb-server.ts";
import type { KadminError } from "../../backends/managed/kadmin/error.ts";
import { Kadmin } from "../../backends/managed/kadmin/kadmin.ts";
import type { Destination } from "../../backup/destination/destination.ts";
import { readS3Credentials } from "../../backup/destination/s3-credentials.ts";
import { s3Destination } from "../../backup/destination/s3.ts";
import { openVolume } from "../../backup/destination/volume.ts";
import { encrypt } from "../../backup/encryption.ts";
import type { BackupError } from "../../backup/errors.ts";
import type { CheckedBackup } from "../../backup/format.ts";
import { takeBackup } from "../../backup/take.ts";
import type { KubeError } from "../../kube/errors.ts";
import { Kube } from "../../kube/kube.ts";
import type { Ref } from "../../kube/object.ts";

/** Many servers may have the same schedule, and each dump is held in memory. */
const MAX_DUMPS = 4;

const openDestination = (server: KrbServer, { s3, persistentVolumeClaim }: BackupSpec) =>
  s3
    ? Effect.map(readS3Credentials(server.metadata.namespace, s3), (credentials) =>
        s3Destination(s3, credentials),
      )
    : openVolume(server, persistentVolumeClaim!.name, "backup");

/** What a backup waits for: the primary that is dumped, the encryption, and the destination. */
export class BackupIo extends Context.Tag("BackupIo")<
  BackupIo,
  {
    readonly take: (server: Ref) => Effect.Effect<CheckedBackup, BackupError | KadminError | KubeError>;
    readonly encrypt: typeof encrypt;
    readonly open: (
      server: KrbServer,
      spec: BackupSpec,
    ) => Effect.Effect<Destination, BackupError | KubeError, Scope.Scope>;
  }
>() {
  static readonly layer: Layer.Layer<BackupIo, never, Kube | Kadmin | FileSystem> = Layer.effect(
    BackupIo,
    Effect.gen(function* () {
      // The context also has the layer's own scope, which must not stand in for the caller's.
      const services = Context.pick(
        Kube,
        Kadmin,
        FileSystem,
      )(yield* Effect.context<Kube | Kadmin | FileSystem>());
      const dumps = yield* Effect.makeSemaphore(MAX_DUMPS);
      return {
        take: (server) => dumps.withPermits(1)(Effect.provide(takeBackup(server), services)),
        encrypt,
        open: (server, spec) => Effect.provide(openDestination(server, spec), services),
      };
    }),
  );
}

import { Effect, Redacted } from "effect";
import type { BackupSpec } from "../../api/backup.ts";
import type { KrbServer } from "../../api/krb-server.ts";
import type { Destination } from "../../backup/destination/destination.ts";
import { BackupError } from "../../backup/errors.ts";
import { encodeBackup } from "../../backup/format.ts";
import {
  backupName,
  backupsIn,
  checksumOf,
  parseBackupName,
  type StoredBackup,
} from "../../backup/stored.ts";
import { keyOf } from "../../kube/object.ts";
import { dumpProblem, kindOf } from "./contents.ts";
import { BackupIo } from "./io.ts";
import { expiredBy } from "./retention.ts";
import { alreadyStored, type NextBackup } from "./schedule.ts";

export interface BackupRequest {
  readonly server: KrbServer;
  readonly spec: BackupSpec;
  readonly realmId: string;
  readonly next: NextBackup;
}

export interface Stored {
  readonly backup: StoredBackup;
  /** Why older backups are still there. The next backup tries again. */
  readonly pruneFailure: string | undefined;
}

// Together these stay below the deadline of a pass, which would end it with nothing in the status.
const STORE_DEADLINE = "220 seconds";
const PRUNE_DEADLINE = "45 seconds";

const writeNew = Effect.fnUntraced(function* (
  destination: Destination,
  { server: { metadata }, spec, realmId, next }: BackupRequest,
  own: ReadonlyArray<StoredBackup>,
) {
  const { take, encrypt } = yield* BackupIo;
  const taken = yield* take(metadata);
  const problem = dumpProblem(taken, realmId);
  if (problem) return yield* new BackupError(problem);
  const file = yield* encrypt(
    { _tag: "Keys", keys: spec.recipients.map(Redacted.make) },
    encodeBackup(taken),
  );
  const name = backupName(metadata, {
    time: taken.createdAt.getTime(),
    realmId,
    generation: next.generation,
    checksum: checksumOf(file),
    kind: kindOf(taken, own, Date.parse(metadata.creationTimestamp!)),
  });
  yield* destination.write(name, file);
  return parseBackupName(name)!;
});

const readBack = Effect.fnUntraced(function* (destination: Destination, { name, checksum }: StoredBackup) {
  if (checksumOf(yield* destination.read(name)) === checksum) return;
  yield* destination.remove(name);
  return yield* new BackupError(
    "The destination gave back other bytes than were written, so the file was deleted.",
  );
});

const store = Effect.fnUntraced(function* (request: BackupRequest) {
  const { server, spec, realmId, next } = request;
  const destination = yield* (yield* BackupIo).open(server, spec);
  const own = backupsIn(yield* destination.list).filter((one) => one.server === keyOf(server.metadata));
  const backup = alreadyStored(own, next, realmId) ?? (yield* writeNew(destination, request, own));
  yield* readBack(destination, backup);
  return { destination, backup, own };
});

const late = (what: string, deadline: string) => () =>
  new BackupError(`${what} did not end within ${deadline}.`);

/** Stores the backup that is due, reads it back, and only then deletes older ones. Any step can be repeated. */
export const storeAndPrune = Effect.fnUntraced(function* (request: BackupRequest) {
  const { destination, backup, own } = yield* Effect.timeoutFail(store(request), {
    duration: STORE_DEADLINE,
    onTimeout: late("The backup", STORE_DEADLINE),
  });
  const pruneFailure = yield* Effect.forEach(expiredBy(backup, own, request.spec.keep), ({ name }) =>
    destination.remove(name),
  ).pipe(
    Effect.timeoutFail({ duration: PRUNE_DEADLINE, onTimeout: late("Deleting them", PRUNE_DEADLINE) }),
    Effect.match({
      onSuccess: () => undefined,
      onFailure: ({ message }) => `The backup is stored, but older ones are still there. ${message}`,
    }),
  );
  return { backup, pruneFailure } satisfies Stored;
}, Effect.scoped);

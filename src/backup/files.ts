import { randomBytes } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { isPlatformError } from "@effect/platform/Error";
import { FileSystem } from "@effect/platform/FileSystem";
import { Effect } from "effect";
import { BackupError } from "./errors.ts";

export const STANDARD_STREAM = "-";

const CAUSES: Record<string, string> = {
  EEXIST: "it exists already",
  ENOENT: "no such file or folder",
  EACCES: "permission denied",
  EISDIR: "it is a folder",
  ENOSPC: "the disk is full",
};

/** Uses only the error's code, because Node's own message quotes the path. */
const cannot = (action: string) => (error: { readonly cause?: unknown }) => {
  const { code = "unknown error" } = (error.cause ?? {}) as NodeJS.ErrnoException;
  return new BackupError(`Cannot ${action}: ${CAUSES[code] ?? code}.`);
};

/** `label` names the file in errors. Give one for a key file, since a user may pass the key itself as the path. */
export const readInput = (path: string, label = path): Effect.Effect<Buffer, BackupError, FileSystem> =>
  Effect.gen(function* () {
    if (path === STANDARD_STREAM) return yield* Effect.tryPromise(() => buffer(process.stdin));
    return Buffer.from(yield* (yield* FileSystem).readFile(path));
  }).pipe(Effect.mapError(cannot(`read ${label}`)));

const writeStdout = (bytes: Uint8Array) =>
  Effect.async<void, { cause: Error }>((resume) => {
    const done = (cause?: Error | null) => resume(cause ? Effect.fail({ cause }) : Effect.void);
    process.stdout.once("error", done).write(bytes, done);
  });

/** The file gets its name only once it is complete and on disk. An older backup is never overwritten. */
const writeNewFile = (path: string, bytes: Uint8Array) =>
  Effect.gen(function* () {
    const fs = yield* FileSystem;
    const partial = `${path}.${randomBytes(4).toString("hex")}.partial`;
    // The partial file is still there only after a failure, and that failure is the one to report.
    yield* Effect.addFinalizer(() => Effect.ignore(fs.remove(partial, { force: true })));
    yield* fs.open(partial, { flag: "wx", mode: 0o600 }).pipe(
      Effect.flatMap((file) => Effect.zipRight(file.writeAll(bytes), file.sync)),
      Effect.scoped,
      // A network file system may report a failed write only on closing, which the library takes for a defect.
      Effect.catchAllDefect((defect) => (isPlatformError(defect) ? Effect.fail(defect) : Effect.die(defect))),
    );
    // A hard link would check and name the file in one step, but FAT and mounted buckets have no links.
    if (yield* fs.exists(path)) return yield* Effect.fail({ cause: { code: "EEXIST" } });
    yield* fs.rename(partial, path);
  }).pipe(Effect.scoped);

export const writeOutput = (path: string, bytes: Uint8Array): Effect.Effect<void, BackupError, FileSystem> =>
  Effect.gen(function* () {
    yield* path === STANDARD_STREAM ? writeStdout(bytes) : writeNewFile(path, bytes);
  }).pipe(Effect.mapError(cannot(`write ${path}`)), Effect.uninterruptible);

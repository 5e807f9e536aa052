import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { open, readFile, rename, rm } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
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

const io = <A>(action: string, run: () => Promise<A>): Effect.Effect<A, BackupError> =>
  Effect.tryPromise({
    try: run,
    catch: (error) => {
      const { code = "unknown error" } = error as NodeJS.ErrnoException;
      return new BackupError({ message: `Cannot ${action}: ${CAUSES[code] ?? code}.` });
    },
  });

/** `what` names the file in errors. For a key's file it is not the path, where a key may have been put by mistake. */
export const readInput = (path: string, what = path): Effect.Effect<Buffer, BackupError> =>
  io(`read ${what}`, () => (path === STANDARD_STREAM ? buffer(process.stdin) : readFile(path)));

const writeStdout = (bytes: Uint8Array): Promise<void> =>
  new Promise((resolve, reject) => {
    process.stdout.once("error", reject).write(bytes, (error) => (error ? reject(error) : resolve()));
  });

/** The name appears only once the file is whole, and an older backup is never overwritten. */
const writeNew = async (path: string, bytes: Uint8Array): Promise<void> => {
  const partial = `${path}.${randomBytes(4).toString("hex")}.partial`;
  const file = await open(partial, "wx", 0o600);
  try {
    await file.writeFile(bytes);
    await file.sync();
    // Not a hard link, which would check and name in one step: FAT and mounted buckets have none.
    if (existsSync(path)) throw Object.assign(new Error(), { code: "EEXIST" });
    await rename(partial, path);
  } finally {
    await file.close();
    await rm(partial, { force: true });
  }
};

export const writeOutput = (path: string, bytes: Uint8Array): Effect.Effect<void, BackupError> =>
  Effect.uninterruptible(
    io(`write ${path}`, () => (path === STANDARD_STREAM ? writeStdout(bytes) : writeNew(path, bytes))),
  );

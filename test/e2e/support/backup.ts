import { randomUUID } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Decrypter, generateIdentity, identityToRecipient } from "age-encryption";
import { Either, Redacted } from "effect";
import { afterAll } from "vitest";
import { decodeBackup } from "../../../src/backup/format.ts";
import { cli, tryCli } from "./cli.ts";
import type { Namespace } from "./namespace.ts";
import { succeeded } from "./process.ts";

const folder = mkdtempSync(join(tmpdir(), "backups-"));
afterAll(() => rmSync(folder, { recursive: true }));

const identity = await generateIdentity();
writeFileSync(join(folder, "identity"), identity);

/** Backs up the server `krb`, and gives the file, which lasts until the tests of this file have ended. */
export async function backUp({ name }: Namespace): Promise<string> {
  const file = join(folder, randomUUID());
  await cli([
    "backup",
    "krb",
    "-n",
    name,
    "--recipient",
    await identityToRecipient(identity),
    "--output",
    file,
  ]);
  return file;
}

/** Restores the server `krb`, and gives what the command said. */
export async function restore({ name }: Namespace, file: string, flags = ["--replace"]): Promise<string> {
  const outcome = await tryCli([
    "restore",
    "krb",
    "-n",
    name,
    ...flags,
    "--file",
    file,
    "--identity",
    join(folder, "identity"),
  ]);
  succeeded("restore", outcome);
  return outcome.stderr;
}

/** What the holder of the file and its identity knows. */
export async function openBackup(file: string) {
  const decrypter = new Decrypter();
  decrypter.addIdentity(identity);
  return Either.getOrThrow(
    decodeBackup(Redacted.make(Buffer.from(await decrypter.decrypt(readFileSync(file))))),
  );
}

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

export const identity = await generateIdentity();
export const recipient = await identityToRecipient(identity);
writeFileSync(join(folder, "identity"), identity);

/** Backs up the server `krb`, and gives the file, which lasts until the tests of this file have ended. */
export async function backUp({ name }: Namespace): Promise<string> {
  const file = join(folder, randomUUID());
  await cli(["backup", "krb", "-n", name, "--recipient", recipient, "--output", file]);
  return file;
}

/** Runs `restore` for the server `krb`, whatever its exit code. */
export const tryRestore = ({ name }: Namespace, ...flags: string[]) =>
  tryCli(["restore", "krb", "-n", name, ...flags, "--identity", join(folder, "identity")]);

/** Restores the server `krb`, and gives what the command said. */
export async function restore(namespace: Namespace, file: string, flags = ["--replace"]): Promise<string> {
  const outcome = await tryRestore(namespace, ...flags, "--file", file);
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

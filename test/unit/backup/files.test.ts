import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem";
import { SystemError } from "@effect/platform/Error";
import { FileSystem } from "@effect/platform/FileSystem";
import { Effect } from "effect";
import { afterEach, beforeEach, expect, test } from "vitest";
import { readInput, writeOutput } from "../../../src/backup/files.ts";

let folder: string;
let path: string;
beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), "backup-files-"));
  path = join(folder, "realm.age");
});
afterEach(() => rmSync(folder, { recursive: true }));

const run = (effect) => Effect.runPromise(Effect.provide(effect, NodeFileSystem.layer));
const failureOf = async (effect) => (await run(Effect.flip(effect))).message;

/** Writes a backup on the real file system, but with `sync` in place of each file's fsync. */
const writeWithSync = (sync) =>
  Effect.updateService(writeOutput(path, Buffer.from("backup")), FileSystem, (fs) => ({
    ...fs,
    open: (...args) =>
      Effect.map(fs.open(...args), (file) => ({ writeAll: (bytes) => file.writeAll(bytes), sync })),
  }));

test("a backup is private, and an older one is never overwritten", async () => {
  await run(writeOutput(path, Buffer.from("first")));
  expect(statSync(path).mode & 0o777).toBe(0o600);
  expect(await failureOf(writeOutput(path, Buffer.from("second")))).toBe(
    `Cannot write ${path}: it exists already.`,
  );
  expect(readFileSync(path, "utf8")).toBe("first");
  expect(readdirSync(folder)).toEqual(["realm.age"]);
});

test("a backup is synced to disk in full before it gets its name", async () => {
  let atSync;
  const contents = () => readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), "utf8")]);
  await run(writeWithSync(Effect.sync(() => (atSync = contents()))));
  expect(atSync).toEqual([[expect.stringMatching(/^realm\.age\.\w+\.partial$/), "backup"]]);
  expect(contents()).toEqual([["realm.age", "backup"]]);
});

test("a full disk leaves no file behind", async () => {
  const full = Effect.fail({ cause: { code: "ENOSPC" } });
  expect(await failureOf(writeWithSync(full))).toBe(`Cannot write ${path}: the disk is full.`);
  expect(readdirSync(folder)).toEqual([]);
});

test("a backup that cannot be closed is reported, and does not get its name", async () => {
  const cause = { code: "EIO" };
  const error = new SystemError({ module: "FileSystem", method: "close", reason: "Unknown", cause });
  const write = Effect.updateService(writeOutput(path, Buffer.from("backup")), FileSystem, (fs) => ({
    ...fs,
    open: (...args) => Effect.tap(fs.open(...args), () => Effect.addFinalizer(() => Effect.die(error))),
  }));
  expect(await failureOf(write)).toBe(`Cannot write ${path}: EIO.`);
  expect(readdirSync(folder)).toEqual([]);
});

test("a file that cannot be read is named by its label, with the cause", async () => {
  expect(await failureOf(readInput(path, "identity file 1"))).toBe(
    "Cannot read identity file 1: no such file or folder.",
  );
  expect(await failureOf(readInput(folder))).toBe(`Cannot read ${folder}: it is a folder.`);
});

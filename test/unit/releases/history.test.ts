import { cpSync, existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { RELEASES } from "../../e2e/support/history.ts";
import { attempt, ROOT, run } from "../../e2e/support/process.ts";

let folder: string;
let copy: string;

beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), "history-"));
  copy = join(folder, "copy");
  cpSync(join(ROOT, "test/sandbox"), join(copy, "test/sandbox"), { recursive: true });
});
afterEach(() => rmSync(folder, { recursive: true }));

const build = (tree: string, release: string) =>
  attempt(join(tree, "test/sandbox/sandbox.sh"), ["release", release], { env: { XDG_CACHE_HOME: folder } });

const git = async (...args: string[]) =>
  (
    await run("git", ["-c", "user.name=Test", "-c", "user.email=test@example.com", ...args], { cwd: copy })
  ).trim();

/** Gives the copy a history whose first commit, which has no files, is the release `old`. */
async function commitHistory(): Promise<string> {
  await git("init");
  await git("commit", "--allow-empty", "--no-gpg-sign", "--message=Release");
  const commit = await git("rev-parse", "HEAD");
  writeFileSync(join(copy, "test/sandbox/releases.txt"), `old ${commit}\n`);
  await git("add", ".");
  await git("commit", "--no-gpg-sign", "--message=Later");
  return commit;
}

test("a copy without history fails, and is told to use a clone", async () => {
  const { code, stdout, stderr } = await build(copy, RELEASES[0]!);
  expect([code, stdout]).toEqual([1, ""]);
  expect(stderr).toMatch(/is built from commit [0-9a-f]{40}, which is not in this checkout's git history/);
  expect(stderr).toContain("use a full git clone");
});

test("a shallow clone fails, and is told to fetch the rest", async () => {
  const commit = await commitHistory();
  const shallow = join(folder, "shallow");
  await git("clone", "--depth=1", `file://${copy}`, shallow);
  const { code, stderr } = await build(shallow, "old");
  expect(code).toBe(1);
  expect(stderr).toContain(`release old is built from commit ${commit}, which is not in`);
  expect(stderr).toContain("git fetch --unshallow");
});

test("a release whose build fails is not cached as built", async () => {
  const commit = await commitHistory();
  const { code, stdout, stderr } = await build(copy, "old");
  expect([code, stdout]).toEqual([1, ""]);
  expect(stderr).toContain("failed: building release old from git history");
  const cached = join(folder, "krb-operator/releases", commit);
  expect([existsSync(cached), existsSync(join(cached, ".complete"))]).toEqual([true, false]);
});

test("an unknown release is refused with the names of the known ones", async () => {
  const { code, stderr } = await build(copy, "unheard-of");
  expect(code).toBe(1);
  expect(stderr).toContain(
    `there is no release "unheard-of". test/sandbox/releases.txt lists: ${RELEASES.join(" ")}`,
  );
});

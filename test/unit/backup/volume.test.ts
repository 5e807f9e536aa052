import { createHash } from "node:crypto";
import { mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { attempt } from "../../e2e/support/process.ts";

const FILE = "the whole file";
const WRITE = [
  "write",
  "a_krb_2",
  `${FILE.length}`,
  createHash("sha256").update(FILE).digest("hex"),
  "a_krb_",
];

function volume(...files: string[]) {
  const folder = mkdtempSync(join(tmpdir(), "volume-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const name of files) writeFileSync(join(folder, name), "");
  const call = (words: string[], stdin?: string) =>
    attempt("bash", ["templates/backup-volume.sh", folder, ...words], { stdin });
  return { folder, call };
}

test.each([FILE.slice(0, -1), FILE.toUpperCase()])(
  "a write that receives %j leaves no file",
  async (stdin) => {
    const { folder, call } = volume();
    expect(await call(WRITE, stdin)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("cut short or altered"),
    });
    expect(readdirSync(folder)).toEqual([]);
  },
);

test("an unfinished file is never listed, and only its own server's next write removes it", async () => {
  const { folder, call } = volume(".a_krb_1.partial", ".a_other_1.partial");
  expect(await call(["list"])).toMatchObject({ code: 0, stdout: "" });
  expect(await call(WRITE, FILE)).toMatchObject({ code: 0 });
  expect(readdirSync(folder).sort()).toEqual([".a_other_1.partial", "a_krb_2"]);
  expect(statSync(join(folder, "a_krb_2")).mode & 0o777).toBe(0o660);
  expect((await call(["read", "a_krb_2"])).stdout).toBe(FILE);
});

test("a name stays text", async () => {
  const name = "-n $(touch x) *";
  const { folder, call } = volume(name, "other");
  expect(await call(["remove", name])).toMatchObject({ code: 0 });
  expect(readdirSync(folder)).toEqual(["other"]);
});

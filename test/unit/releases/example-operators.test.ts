import { cpSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "rolldown";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { BUILD_TIMEOUT, RELEASES, releaseTree } from "../../e2e/support/history.ts";
import { attempt, ROOT, run } from "../../e2e/support/process.ts";

const EXAMPLES = "examples/operators";

describe.each(RELEASES)("the example operators of release %s", { timeout: 120_000 }, (release) => {
  /** The release's examples, beside the current source and packages. */
  let project: string;
  let mains: string[];

  beforeAll(async () => {
    project = mkdtempSync(join(tmpdir(), "released-examples-"));
    const tree = await releaseTree(release);
    cpSync(join(tree, EXAMPLES), join(project, EXAMPLES), { recursive: true });
    for (const name of ["src", "node_modules", "package.json"])
      symlinkSync(join(ROOT, name), join(project, name));
    mains = readdirSync(join(project, EXAMPLES)).map((name) => join(project, EXAMPLES, name, "main.ts"));
    const config = { extends: join(ROOT, "tsconfig.json"), include: [], files: mains };
    writeFileSync(join(project, "tsconfig.json"), JSON.stringify(config));
    expect(mains.length).toBeGreaterThanOrEqual(3);
  }, BUILD_TIMEOUT);
  afterAll(() => rmSync(project, { recursive: true }));

  test("they type-check unchanged against the current source", async () => {
    const outcome = await attempt(join(ROOT, "node_modules/.bin/tsc"), [], { cwd: project });
    expect(outcome).toMatchObject({ code: 0, stdout: "" });
  });

  test("they bundle unchanged, and the bundles start", async () => {
    for (const input of mains) {
      const file = input.replace(/ts$/, "mjs");
      await build({ input, platform: "node", output: { file, codeSplitting: false } });
      expect(await run(process.execPath, [file, "--help"])).toContain("--namespaces");
    }
  });
});

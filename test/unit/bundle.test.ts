import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "rolldown";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { thirdPartyNotices } from "../../rolldown.config.ts";
import { attempt, ROOT, run } from "../e2e/support/process.ts";
import { reply, serve } from "./kube/server.ts";

const project = mkdtempSync(join(tmpdir(), "bundle-"));
const BUNDLE = join(project, "dist/bin/krb-operator.js");
const read = (path: string) => readFileSync(join(project, path), "utf8");
afterAll(() => rmSync(project, { recursive: true }));

// The build gets only the files that the image's build gets.
beforeAll(async () => {
  for (const [, path] of readFileSync(join(ROOT, ".dockerignore"), "utf8").matchAll(/^!(.*)/gm))
    cpSync(join(ROOT, path), join(project, path), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(project, "node_modules"));
  await run("npm", ["run", "build"], { cwd: project });
}, 120_000);

/** The stack that the operator logs when the API server sends a CRD without metadata, which no real one does. */
async function loggedStack(): Promise<string> {
  const { kubeconfig } = await serve((response) => reply(response, 200, {}));
  const flags = ["--kubeconfig", kubeconfig, "--kdc-image=kdc", "--port=0", "--bind-address=127.0.0.1"];
  const { code, stdout } = await attempt(process.execPath, [BUNDLE, "run", ...flags]);
  const line = JSON.parse(stdout.trim().split("\n").at(-1));
  expect([code, line.level]).toEqual([1, "fatal"]);
  expect(line.error).toMatch(/^TypeError: Cannot read properties of undefined/);
  return line.error;
}

test("the stack of a defect names the function, file and line of the source", async () => {
  const stack = await loggedStack();
  const [, name, file, line] = /at (\S+) \((\S+):(\d+):\d+\)/.exec(stack);
  expect([name, file]).toEqual(["revisionOf", "src/runtime/crd.ts"]);
  expect(read(file).split("\n")[Number(line) - 1]).toContain("crd.metadata.annotations");
  expect(stack).toContain("src/runtime/crd-bootstrap.ts:");
  expect(stack).not.toContain("krb-operator.js");
});

test("a command that ends in a defect prints a sentence, and then the stack in the source", async () => {
  const { kubeconfig } = await serve((response) => reply(response, 200, {}));
  const { code, stderr } = await attempt(process.execPath, [
    BUNDLE,
    "status",
    "--kubeconfig",
    kubeconfig,
    "-n",
    "a",
  ]);
  expect([code, stderr]).toEqual([
    1,
    expect.stringMatching(/^This is a bug in krb-operator: .*\n +at .*src\/[\w/-]+\.ts:\d+/),
  ]);
});

test("a defect is still logged when the source map was removed", async () => {
  renameSync(`${BUNDLE}.map`, `${BUNDLE}.away`);
  onTestFinished(() => renameSync(`${BUNDLE}.away`, `${BUNDLE}.map`));
  expect(await loggedStack()).toMatch(/at revisionOf \(file:\S+krb-operator\.js:\d+:\d+\)/);
});

test("the notices have exactly the packages that have code in the bundle, with their licences", () => {
  const { sources } = JSON.parse(read("dist/bin/krb-operator.js.map"));
  const bundled = sources.flatMap((path) => /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? []);
  const notices = read("dist/THIRD-PARTY-NOTICES.txt");
  const listed = Array.from(notices.matchAll(/^Name: (.*)/gm), ([, name]) => name);
  expect(new Set(listed)).toEqual(new Set(bundled));
  expect(listed).toContain("effect");
  expect(notices).toContain(read("node_modules/effect/LICENSE").trim());
});

test.each([
  ["names no licence", {}, { LICENSE: "terms" }, "does not specify any license"],
  ["is UNLICENSED", { license: "UNLICENSED" }, { LICENSE: "terms" }, "does not specify any license"],
  ["is private and names no licence", { private: true }, {}, "does not specify any license"],
  ["lacks the text of its licence", { license: "MIT" }, {}, "has a license (MIT) which is not compatible"],
])("a bundled package that %s fails the build", async (_, fields, licence, error) => {
  const cwd = mkdtempSync(join(project, "fixture-"));
  const files = {
    "index.js": "console.log(1);",
    "package.json": JSON.stringify({ name: "sample", version: "1.0.0", ...fields }),
    ...licence,
  };
  mkdirSync(join(cwd, "node_modules/sample"), { recursive: true });
  for (const [name, text] of Object.entries(files))
    writeFileSync(join(cwd, "node_modules/sample", name), text);
  writeFileSync(join(cwd, "main.js"), 'import "sample";');
  const plugins = [thirdPartyNotices(join(cwd, "notices.txt"))];
  await expect(build({ cwd, input: "main.js", plugins, write: false })).rejects.toThrow(`"sample" ${error}`);
});

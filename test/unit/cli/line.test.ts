import { readFileSync } from "node:fs";
import * as NodeContext from "@effect/platform-node/NodeContext";
import { Cause, Effect, Either, Exit } from "effect";
import { afterEach, expect, test, vi } from "vitest";
import { COMMANDS } from "../../../src/cli/commands.ts";
import { exitCodeOf, messageOf } from "../../../src/cli/errors.ts";
import { COMPLETIONS } from "../../../src/cli/line/completion.ts";
import { dispatch } from "../../../src/cli/line/dispatch.ts";
import { commandHelp } from "../../../src/cli/line/help.ts";
import { outlineOf } from "../../../src/cli/line/outline.ts";
import { readLine } from "../../../src/cli/line/read.ts";
import { variableOf } from "../../../src/cli/run-options.ts";
import { run } from "../../e2e/support/process.ts";

const outlines = COMMANDS.map(outlineOf);
afterEach(() => void vi.unstubAllEnvs());

/** The settings that the command would run with, or its refusal. */
async function read(line: string, env: Record<string, string> = {}) {
  for (const [name, value] of Object.entries({ KRB_OPERATOR_LOG_LEVEL: "", ...env })) vi.stubEnv(name, value);
  let settings;
  const handler = (given) => Effect.sync(() => (settings = given));
  const pages = COMMANDS.map((page) => ({
    ...page,
    command: { descriptor: page.command.descriptor, handler },
  }));
  const exit = await Effect.runPromiseExit(
    Effect.provide(dispatch(pages, ["node", "krb-operator", ...line.split(" ")]), NodeContext.layer),
  );
  return Exit.isSuccess(exit) ? settings : { code: exitCodeOf(exit), sentence: messageOf(exit.cause) };
}

test.each([
  "rotate app -n a --wait -o json",
  "-n a --wait -ojson rotate app",
  "--namespace=a rotate --wait=true principals/app --output json",
  "rotate -n=a -o=json --wait -- app",
  "rotate -n b app -na --wait --rekey=false -o json",
])("%s means the same", async (line) => {
  expect(await read(line)).toMatchObject({
    name: "app",
    namespace: "a",
    wait: true,
    rekey: false,
    output: "json",
  });
});

test("a value or an object may be named like a command, and a flag may repeat", async () => {
  expect(await read("-n run status check")).toMatchObject({ namespace: "run", names: ["check"] });
  expect(await read("backup krb -r a --recipient=b -o -")).toMatchObject({
    recipients: ["a", "b"],
    output: "-",
  });
});

test.each([
  ["run", {}, { logLevel: "info", leaderElect: true, port: 8080, namespaces: undefined }],
  ["run --log-level debug", { KRB_OPERATOR_LOG_LEVEL: "error" }, { logLevel: "debug" }],
  ["--log-level=warn run", {}, { logLevel: "warn" }],
  ["run --leader-elect --port 1", { KRB_OPERATOR_LEADER_ELECT: "false" }, { leaderElect: true, port: 1 }],
  ["run --leader-elect false --manage-crds=false", {}, { leaderElect: false, manageCrds: false }],
  [
    "run",
    { KRB_OPERATOR_NAMESPACES: "a, b\n", KRB_OPERATOR_CONTEXT: "c" },
    { namespaces: ["a", "b"], context: "c" },
  ],
  ["run --namespaces=", { KRB_OPERATOR_NAMESPACES: "a" }, { namespaces: undefined }],
])("%s with %j", async (line, env, settings) => {
  expect(await read(line, env)).toMatchObject(settings);
});

test.each([
  ["stats", 'There is no command "stats"'],
  ["-n a", "Name a command"],
  ["status --wait", "status has no flag --wait"],
  ["status -n", "-n needs a value"],
  ["status -n -A", "-n needs a value"],
  ["status -o yaml", "-o must be one of text, json"],
  ["rotate", "Missing argument <name>"],
  ["rotate a b", 'Unexpected argument "b"'],
  ["rotate a --rekey=no", "--rekey must be true or false"],
  ["rotate a --timeout 5", "--timeout must be a duration"],
  ["backup krb", "The flag --output is required"],
  ["run --log-level trace", "--log-level must be one of debug, info, warn, error"],
  ["run --lease-name=", "--lease-name must be"],
  ["completion csh", "Name a shell"],
])("%s is a usage error", async (line, sentence) => {
  expect(await read(line)).toEqual({ code: 2, sentence: expect.stringContaining(sentence) });
});

test("a wrong variable is named", async () => {
  expect((await read("run", { KRB_OPERATOR_PORT: "http" })).sentence).toContain("KRB_OPERATOR_PORT must be");
});

test("a defect ends in a sentence too", () => {
  const cause = Cause.die(new TypeError("two\n  lines"));
  expect([exitCodeOf(Exit.failCause(cause)), messageOf(cause)]).toEqual([
    1,
    "This is a bug in krb-operator: two lines.",
  ]);
});

test.each(outlines)(
  "the help of $name comes from anywhere, describes each flag and has examples that parse",
  async (outline) => {
    expect(Either.getOrThrow(readLine([outline.name, "--context", "c", "--help"], outlines))).toEqual({
      _tag: "Help",
      outline,
    });
    for (const { description } of outline.flags)
      expect(description).toMatch(/^(?!A user-defined|This (setting|option)).+\.$/);
    expect(commandHelp("krb-operator", outline)).not.toMatch(/.{101}/);
    for (const example of outline.examples)
      expect(await read(`${outline.name} ${example.split(" <")[0]}`)).not.toHaveProperty("sentence");
  },
);

test("the manual has each flag of run, with its variable", () => {
  const rows = readFileSync("docs/cli.md", "utf8").matchAll(/^\| `--([-\w]+)` +\| `(KRB_\w+)`/gm);
  const { flags } = outlines.find(({ name }) => name === "run")!;
  expect([...rows].map((row) => row.slice(1))).toEqual(flags.map(({ name }) => [name, variableOf(name)]));
});

test.each([
  [["r"], "rotate restore run"],
  [["-n", "a", "rotate", "app", "--re"], "--rekey"],
  [["keytab", ""], ""],
])("bash completes %j", async (words, offers) => {
  const ask = 'COMP_WORDS=("$0" "$@") COMP_CWORD=$#; _krb_operator; echo "${COMPREPLY[*]}"';
  expect(
    await run("bash", ["-c", `${COMPLETIONS.get("bash")!(outlines)}\n${ask}`, "krb-operator", ...words]),
  ).toBe(`${offers}\n`);
});

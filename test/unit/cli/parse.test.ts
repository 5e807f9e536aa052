import { readFileSync } from "node:fs";
import { Cause, Either, Exit } from "effect";
import { expect, test } from "vitest";
import { COMMANDS } from "../../../src/cli/commands.ts";
import { exitCodeOf, messageOf } from "../../../src/cli/errors.ts";
import { isSwitch } from "../../../src/cli/flags.ts";
import { commandHelp } from "../../../src/cli/help.ts";
import { parseCommandLine } from "../../../src/cli/parse.ts";
import { runFlags } from "../../../src/cli/run-options.ts";
import { run } from "../../e2e/support/process.ts";

/** The options that the command would run with, the text that would be printed, or the failure. */
function read(line: string, env: Record<string, string> = {}) {
  return Either.match(parseCommandLine("krb-operator", COMMANDS, line.split(" "), env), {
    onLeft: (error) => ({ code: exitCodeOf(Exit.fail(error)), sentence: messageOf(Cause.fail(error)) }),
    onRight: (invocation) => (typeof invocation === "string" ? invocation : invocation.options),
  });
}

test.each([
  "rotate app -n a --wait -o json",
  "-n a --wait -ojson rotate app",
  "--namespace=a rotate --wait=true principals/app --output json",
  "rotate -n=a -o=json --wait -- app",
  "rotate -n b app -na --wait --rekey=false -o json",
])("%s means the same", (line) => {
  expect(read(line)).toMatchObject({
    name: "app",
    namespace: "a",
    wait: true,
    rekey: false,
    output: "json",
  });
});

test("a value or an object may be named like a command, and a flag may repeat", () => {
  expect(read("-n run status check")).toMatchObject({ namespace: "run", names: ["check"] });
  expect(read("backup krb -r a --recipient=b --recipient= -o -")).toMatchObject({
    recipients: ["a", "b"],
    output: "-",
  });
});

test("a key that a shell read from a Windows file loses its line end", () => {
  expect(read("backup krb -r age1key\r -o -")).toMatchObject({ recipients: ["age1key"] });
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
  ["run", {}, { defaultServer: undefined, restartWorkloads: true }],
  ["run --restart-workloads false", {}, { restartWorkloads: false }],
  ["run --default-server auth/krb", {}, { defaultServer: "auth/krb" }],
  ["run --default-server KrbServer/auth/krb", {}, { defaultServer: "auth/krb" }],
  ["run", { KRB_OPERATOR_DEFAULT_SERVER: "externalkdc/a/b\r\n" }, { defaultServer: "ExternalKdc/a/b" }],
])("%s with %j", (line, env, settings) => {
  expect(read(line, env)).toMatchObject(settings);
});

test.each([
  ["stats", 'There is no command "stats"'],
  ["-n a", "Name a command"],
  ["status --wait", "status has no flag --wait"],
  ["status -n", "-n needs a value"],
  ["status -n -A", "-n needs a value"],
  ["status -o yaml", "-o must be one of text, json"],
  ["rotate", "Missing argument <name>"],
  ["run a", 'Unexpected argument "a"'],
  ["rotate a b", 'Unexpected argument "b"'],
  ["rotate a --rekey=no", "--rekey must be true or false"],
  ["rotate a --timeout 5", "--timeout must be a duration"],
  ["rotate a --all", "--all takes neither a name nor --realm"],
  ["rotate --all --realm krb", "--all takes neither a name nor --realm"],
  ["rotate a -A", "--all-namespaces needs --all"],
  ["list", "Missing argument <server>"],
  ["list krb --state enabled,on", "--state must be one of denied, "],
  ["list krb --owner=", "--owner must be NAMESPACE or NAMESPACE/OBJECT"],
  ["list krb --older-than 90", "--older-than must be a duration"],
  ["logins krb a b", 'Unexpected argument "b"'],
  ["logins krb -o csv", "-o must be one of text, json"],
  ["backup krb", "The flag --output is required"],
  ["run --log-level trace", "--log-level must be one of debug, info, warn, error"],
  ["run --lease-name=", "--lease-name must be"],
  ...["krb", "ExternalKdc/corp", "Server/auth/krb", "auth/Krb", "auth/", "a/KrbServer/auth/krb"].map(
    (value) => [
      `run --default-server ${value}`,
      "--default-server must be NAMESPACE/NAME for a KrbServer, or ExternalKdc/NAMESPACE/NAME",
    ],
  ),
  ["completion csh", "Name a shell"],
])("%s is a usage error", (line, sentence) => {
  expect(read(line)).toEqual({ code: 2, sentence: expect.stringContaining(sentence) });
});

test("a wrong variable is named", () => {
  expect(read("run", { KRB_OPERATOR_PORT: "http" }).sentence).toContain("KRB_OPERATOR_PORT must be");
});

test("a defect ends in a sentence too", () => {
  const cause = Cause.die(new TypeError("two\n  lines"));
  expect([exitCodeOf(Exit.failCause(cause)), messageOf(cause)]).toEqual([
    1,
    "This is a bug in krb-operator: two lines.",
  ]);
});

test.each(COMMANDS)(
  "the help of $name comes from anywhere, describes each flag and has examples that parse",
  (command) => {
    const help = commandHelp("krb-operator", command);
    expect(read(`${command.name} --context c --help`)).toBe(help);
    expect(read(`help ${command.name}`)).toBe(help);
    for (const flag of Object.values(command.flags)) expect(flag.help).toMatch(/.\.$/);
    expect(help).not.toMatch(/.{101}/);
    for (const example of command.examples)
      expect(read(`${command.name} ${example.split(" <")[0]}`)).not.toHaveProperty("sentence");
  },
);

test("a flag's letter, and whether it takes a value, are the same in every command", () => {
  // The command is found among the words before it is known whose flags apply.
  const flags = COMMANDS.flatMap((command) => Object.values(command.flags));
  for (const flag of flags) {
    for (const other of flags.filter(
      ({ name, short }) => name === flag.name || (short && short === flag.short),
    ))
      expect([other.name, other.short, isSwitch(other)]).toEqual([flag.name, flag.short, isSwitch(flag)]);
  }
});

test("the manual has each flag of run, with its variable", () => {
  const rows = readFileSync("docs/cli.md", "utf8").matchAll(/^\| `--([-\w]+)` +\| `(KRB_\w+)`/gm);
  expect([...rows].map((row) => row.slice(1))).toEqual(
    Object.values(runFlags).map(({ name, variable }) => [name, variable]),
  );
});

test.each([
  [["r"], "rotate reset restore run"],
  [["-n", "a", "rotate", "app", "--rek"], "--rekey"],
  [["keytab", ""], ""],
])("bash completes %j", async (words, offers) => {
  const ask = 'COMP_WORDS=("$0" "$@") COMP_CWORD=$#; _krb_operator; echo "${COMPREPLY[*]}"';
  expect(
    await run("bash", ["-c", `${read("completion bash") as string}\n${ask}`, "krb-operator", ...words]),
  ).toBe(`${offers}\n`);
});

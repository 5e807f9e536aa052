import { beforeAll, expect, test } from "vitest";
import type { Manifest } from "./support/api.ts";
import { cli, cliPath, tryCli } from "./support/cli.ts";
import { type Client, createClient } from "./support/client.ts";
import { eventually } from "./support/eventually.ts";
import { kadminLocal } from "./support/exec.ts";
import { createNamespace, type Namespace } from "./support/namespace.ts";
import { createRealm, inKdc } from "./support/realm.ts";
import { withRights } from "./support/rights.ts";
import { setDelay } from "./support/rotation.ts";
import { waitReady } from "./support/status.ts";

let ns: Namespace;
let client: Client;
let keytab: Manifest;
let owner: Manifest;

const logins = (...args: string[]) => tryCli(["logins", "krb", "-n", ns.name, ...args]);
const report = async (...args: string[]) =>
  JSON.parse(await cli(["logins", `${ns.name}/krb`, "-ojson", ...args]));
const run = (script: string, ...args: string[]) => client.attempt(script, { secret: keytab, args });
const kinit = (name: string, password: string) => run('kinit -- "$1" <<<"$2"', name, password);

beforeAll(async () => {
  ns = await createNamespace("logins");
  let server: Manifest;
  [{ server, owner, keytab }, client] = await Promise.all([
    createRealm(ns, "krb", { replicas: 2 }, ["web", "api"]),
    createClient(ns),
    cliPath(),
  ]);
  await kadminLocal(
    server,
    "addpol -maxfailure 1 strict",
    "addprinc -pw right -policy strict bob",
    "addprinc -pw right -allow_tix off",
    "addprinc -pw right -expire 2020-01-01 gone",
    "addprinc -pw right +needchange new",
    "addprinc -pw right alice",
  );
  await eventually(() => inKdc(ns, "krb-replica-0", "kadmin.local getprinc alice"));
});

test("probes and replication are not logins, and each KDC's log is read", async () => {
  for (const pod of ["krb-0", "krb-replica-0"]) await inKdc(ns, pod, "kinit -c MEMORY:test alice <<<right");
  await eventually(async () =>
    expect(await report()).toMatchObject({
      totals: { logins: 2, tickets: 0 },
      logins: [{ principal: "alice", owner: { origin: "HandMade" }, kdcs: ["krb-0", "krb-replica-0"] }],
    }),
  );
});

test("each kind of failure is told in plain words, with the pod that it came from", async () => {
  for (const name of ["alice", "nobody", "off", "gone", "new"]) await kinit(name, "wrong");
  await eventually(async () => expect((await kinit("bob", "wrong")).stderr).toContain("revoked"));
  // Bytes 8 to 11 of a ticket cache are the seconds that the client adds to its clock.
  const { stderr } = await run(String.raw`kinit -k -t krb5.keytab web; kvno api nosuch || true
    printf '\0\0\x0e\x10' | dd of=ccache bs=1 seek=8 conv=notrunc; kvno alice`);
  expect(stderr).toContain("Clock skew too great");

  await eventually(async () => {
    const { stdout } = await logins();
    for (const [principal, why] of [
      ["alice", "wrong password or key"],
      ["nobody", "unknown principal"],
      ["off", "disabled"],
      ["gone", "expired"],
      ["new", "must change password"],
      ["bob", "locked out after wrong passwords"],
      ["web", "unknown service nosuch"],
      [String.raw`(web|\(unknown\))`, "clock skew: .*"],
    ])
      expect(stdout).toMatch(new RegExp(`^${principal} .* ${ns.name}/client +${why}$`, "m"));
  });
  expect(await report("web@EXAMPLE.COM")).toMatchObject({
    principal: "web",
    logins: [{ count: 1, pod: `${ns.name}/client`, owner: { namespace: ns.name, object: "krb-keytab" } }],
    tickets: [{ service: "api" }],
  });
  await kinit("alice", "right");
  await eventually(async () => expect((await logins("alice")).stdout).toContain("(has logged in since)"));
});

test("a name from the network stays text, and passes for no other principal", async () => {
  const names = ["api@EXAMPLE.COM for krbtgt", "x\x1b[2J\ry", "api   (realm)", "l".repeat(300)];
  for (const name of names) expect((await kinit(name, "wrong")).code).toBe(1);
  await eventually(async () => {
    const { stdout } = await logins();
    for (const start of ["x\\x1b[2J\\x0dy ", '"api   (realm)" ', `${"l".repeat(124)}... `])
      expect(stdout).toContain(`\n${start}`);
    expect(stdout.replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
  });
  expect((await report("api")).failures).toEqual([]);
});

test.for([
  ["a rotation", [], "web", 1],
  ["a rekey", ["--rekey"], "api", 2],
] as const)(
  "a pod that kept its keytab through %s is named, with the version",
  async ([, flags, name, version]) => {
    await waitReady(await setDelay(owner, "0s"));
    keytab = await ns.get("Secret", "krb-keytab");
    await cli(["rotate", "krb-keytab", "-n", ns.name, "--wait", ...flags]);
    await eventually(async () => expect((await run('kinit -k -t krb5.keytab "$1"', name)).code).toBe(1));
    await eventually(async () =>
      expect((await report(name)).failures[0]).toMatchObject({
        pod: `${ns.name}/client`,
        message: expect.stringContaining(`a pod probably still uses key version ${version}`),
        oldKey: {
          version,
          evidence: [
            expect.stringContaining(`The key changed to version ${version + 1} at`),
            expect.stringContaining("/client started at"),
          ],
        },
      }),
    );
  },
);

test("--since leaves out what is older, and a name that the realm lacks is said", async () => {
  await eventually(async () => expect((await report("--since=1s", "alice")).totals.logins).toBe(0));
  expect((await logins("alcie")).stderr).toContain("The realm EXAMPLE.COM has no principal alcie.");
});

test("a missing right is named, and only the lack of logs ends the command", async () => {
  const rights = ["get krbservers", "list pods"];
  const [noLogs, onlyLogs] = [
    await withRights(ns, ...rights),
    await withRights(ns, ...rights, "get pods/log"),
  ];
  await eventually(async () =>
    expect(await logins(...noLogs)).toEqual({
      code: 1,
      stdout: "",
      stderr: expect.stringContaining("pods/log"),
    }),
  );
  await eventually(async () =>
    expect(await logins(...onlyLogs)).toEqual({
      code: 0,
      stdout: expect.stringMatching(/^off +- .*\/client +disabled$/m),
      stderr: expect.stringMatching(
        /Owners and key versions are not shown.*pods\/exec.*may not list pods in all/s,
      ),
    }),
  );
});

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { beforeAll, expect, test } from "vitest";
import type { Manifest } from "./support/api.ts";
import { cli, cliPath, tryCli } from "./support/cli.ts";
import { eventually } from "./support/eventually.ts";
import { kadminLocal } from "./support/exec.ts";
import { krbServer, principals } from "./support/manifests.ts";
import { createNamespace, type Namespace } from "./support/namespace.ts";
import { ROOT } from "./support/process.ts";
import { inKdc } from "./support/realm.ts";
import { withRights } from "./support/rights.ts";
import { patch, stageRotation } from "./support/rotation.ts";
import { waitReady } from "./support/status.ts";

let ns: Namespace;
let team: Namespace;
let server: Manifest;
let app: Manifest;

const list = (...args: string[]) => tryCli(["list", "krb", "-n", ns.name, ...args]);
const rows = async (...args: string[]) =>
  JSON.parse(await cli(["list", `${ns.name}/krb`, "-o", "json", ...args])).principals;
const byName = async (...args: string[]) =>
  Object.fromEntries((await rows(...args)).map((row) => [row.name, row]));
const names = async (...args: string[]) => (await rows(...args)).map(({ name }) => name);
/** What the real kinit says at one KDC. */
const kinit = (pod: string, name: string, password = "right") =>
  inKdc(ns, pod, 'kinit -c MEMORY:test "$1" <<<"$2" 2>&1 && echo worked || true', name, password);

beforeAll(async () => {
  [ns, team] = await Promise.all([createNamespace("list"), createNamespace("list-team"), cliPath()]);
  const grants = [{ namespaces: [team.name], principals: ["*", "HTTP/*"] }];
  server = await ns.apply(krbServer("krb", { replicas: 2, grants, rotation: { every: "180d" } }));
  const ref = { name: "krb", namespace: ns.name };
  const entries = [
    "web",
    { name: "HTTP", hosts: { names: ["shop.example"] } },
    { name: "etl", password: { value: "a static one" } },
    { name: "shown", secret: { type: "KeytabAndPassword" } },
    { name: "paused", disabled: true },
  ];
  await waitReady(server);
  [app] = await Promise.all([
    team.apply(principals("app", ref, entries, { rotation: { every: "30d" } })).then(waitReady),
    ns.apply(principals("own", "krb", ["kept", "dropped", "banned"])).then(waitReady),
    kadminLocal(
      server,
      'addpol -maxfailure 2 -lockoutduration "1 hour" strict',
      "addprinc -pw right -policy strict -expire 2090-01-01 bob",
      "addprinc -pw right -allow_tix off",
      "addprinc -pw right -expire 2020-01-01 gone",
      "addprinc -pw right +needchange new",
      "addprinc -pw right -pwexpire 2020-01-01 stale",
    ),
  ]);
});

test("each principal has its owner, key and next rotation, as the operator has them", async () => {
  const all = await byName();
  const { nextTime } = (await team.get("Principals", "app")).status.rotation;
  expect(all.web).toEqual({
    name: "web",
    origin: "Principals",
    namespace: team.name,
    object: "app",
    state: "enabled",
    version: 1,
    encryptionType: "aes256-cts-hmac-sha1-96",
    keyTime: expect.stringMatching(/Z$/),
    keyAgeSeconds: expect.closeTo(0, -3),
    rotation: "scheduled",
    nextRotation: expect.any(String),
  });
  const scheduled: string[] = ["web", "HTTP/shop.example", "paused"].map((name) => all[name].nextRotation);
  expect([scheduled.filter(Boolean).length, scheduled.sort()[0]]).toEqual([3, nextTime]);
  expect(all).toMatchObject({
    etl: { rotation: "none" },
    shown: { rotation: "none" },
    kept: { namespace: ns.name, object: "own", rotation: "none" },
    bob: { origin: "HandMade", version: 1, expires: "2090-01-01T00:00:00Z" },
    "K/M": { origin: "Realm" },
    "krbtgt/EXAMPLE.COM": {
      origin: "Realm",
      nextRotation: (await ns.get("KrbServer", "krb")).status.rotation.nextTime,
    },
  });
  const inKadmin = (await kadminLocal(server, "listprincs")).match(/\S+(?=@EXAMPLE.COM$)/gm)!;
  expect(Object.keys(all).sort()).toEqual(inKadmin.sort());
  expect((await list()).stdout).toMatch(
    new RegExp(`^web +${team.name}/app +enabled +1 +aes256-cts-hmac-sha1-96 +\\d+[sm] +\\d{4}-`, "m"),
  );
});

test("each state is what kinit meets", async () => {
  await patch(server, { spec: { deny: ["banned"] } });
  await ns.apply(principals("own", "krb", ["kept", "banned"]));
  await eventually(async () => {
    expect(await names("--state", "denied")).toEqual(["banned"]);
    expect(await names("--state", "revoked")).toEqual(["dropped"]);
  });
  const all = await byName();
  for (const [name, state, words] of [
    ["bob", "enabled", "worked"],
    ["off", "disabled", "revoked"],
    ["paused", "disabled", "revoked"],
    ["banned", "denied", "revoked"],
    ["dropped", "revoked", "revoked"],
    ["gone", "expired", "entry in database has expired"],
    ["new", "must-change-password", "You must change it now"],
    ["stale", "must-change-password", "You must change it now"],
  ])
    expect([name, all[name].state, await kinit("krb-0", name)]).toEqual([
      name,
      state,
      expect.stringContaining(words),
    ]);
});

test("a lockout shows at the KDC that has it, and ends there with an unlock at the primary", async () => {
  const atReplica = ["--kdc", "krb-replica-0", "--state=locked"];
  await eventually(async () => expect(await kinit("krb-replica-0", "bob", "wrong")).toContain("revoked"));
  expect([await names(...atReplica), await names("--state=locked")]).toEqual([["bob"], []]);
  await kadminLocal(server, "modprinc -unlock bob");
  await eventually(async () => expect(await names(...atReplica)).toEqual([]));
  expect(await kinit("krb-replica-0", "bob")).toContain("worked");
});

test("filters combine, and a list that they leave empty says so", async () => {
  expect(await names("--owner", team.name, "--state", "disabled,expired")).toEqual(["paused"]);
  expect(await names("--owner", `${ns.name}/own`, "--older-than", "1s")).toEqual(["banned", "kept"]);
  expect(await list("--older-than", "1d")).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/^The filters leave none of \d+ principals/),
  });
});

test("no key and no secret of a state leaves the pod, even while a rotation is staged", async () => {
  await stageRotation(app);
  expect((await byName()).web).toMatchObject({ version: 1, rotation: "staged" });
  const program = readFileSync(join(ROOT, "templates/list.awk"), "utf8");
  const sent = await inKdc(ns, "krb-0", 'kdb5_util dump | awk "$1"', program);
  const keys = (await inKdc(ns, "krb-0", "kdb5_util tabdump -H keydata | cut -f 5")).trim().split("\n");
  const states = await inKdc(ns, "krb-0", "kdb5_util tabdump princ_stringattrs");
  const secrets = [...states.matchAll(/"(?:nonce|proof|sealed)":"([^"]+)"/g)].map(([, text]) => text);
  expect([keys.length > 20, secrets.length > 4]).toEqual([true, true]);
  const forms = [...keys, ...secrets, ...secrets.map((text) => Buffer.from(text).toString("hex"))];
  expect(forms.filter((form) => sent.includes(form))).toEqual([]);
});

test("names that were made by hand stay text, in a spreadsheet and on a terminal", async () => {
  const odd = [
    "=1+1",
    "007",
    "1e5",
    "12:30",
    'a,"b"; c',
    String.raw`tab\tline\n`,
    "\\@SUM(1)",
    "e\x1b[2J\rf",
    "ünï",
  ];
  await inKdc(ns, "krb-0", 'for name; do kadmin.local addprinc -nokey "$name"; done', ...odd);
  await kadminLocal(server, String.raw`setstr bob note "krb-operator/namespace	other"`);
  const records: Array<Record<string, string>> = parse((await list("-o", "csv")).stdout, {
    columns: true,
    bom: true,
  });
  expect(
    records
      .filter(({ version }) => version === "")
      .map(({ name }) => name)
      .sort(),
  ).toEqual(
    ["'=1+1", "'007", "'1e5", "'12:30", odd[4], odd[5], "'\\@SUM(1)", "e\\x1b[2J\\x0df", "ünï"].sort(),
  );
  expect(records.find(({ name }) => name === "bob")).toMatchObject({ origin: "HandMade", namespace: "" });
  expect((await list()).stdout.replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
});

test("a missing right is named, and never gives an empty list", async () => {
  const rights = ["get krbservers", "list pods"];
  const [noExec, noTenants] = [
    await withRights(ns, ...rights),
    await withRights(ns, ...rights, "get pods/exec", "create pods/exec", "list principalss"),
  ];
  await eventually(async () =>
    expect(await list(...noExec)).toEqual({
      code: 1,
      stdout: "",
      stderr: expect.stringContaining("pods/exec"),
    }),
  );
  await eventually(async () =>
    expect(await list(...noTenants)).toEqual({
      code: 0,
      stdout: expect.stringMatching(/^kept .* -$[^]*^etl .* unknown$/m),
      stderr: `You may not list Principals in ${team.name}, so next rotations there are unknown.\n`,
    }),
  );
});

import { mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { generateIdentity, identityToRecipient } from "age-encryption";
import { afterAll, beforeAll, expect, it } from "vitest";
import { tryCli } from "./support/cli.ts";
import { createClient } from "./support/client.ts";
import { eventually } from "./support/eventually.ts";
import { exec, kadminLocal } from "./support/exec.ts";
import { GROUP, krbServer, principals, secret } from "./support/manifests.ts";
import { createNamespace } from "./support/namespace.ts";
import { run, succeeded, tool } from "./support/process.ts";
import { waitReady } from "./support/status.ts";

const RESTORING = `${GROUP}/restoring`;
const PASSPHRASE = { KRB_OPERATOR_PASSPHRASE: "correct horse" };

const folder = mkdtempSync(join(tmpdir(), "backup-"));
const path = (name: string) => join(folder, name);
const BY_KEY = ["--identity", path("identity")];

let ns;
let client;
let server;
/** The Secret that pods had at the time of the backup. */
let app;

const command = (name: string, args: string[], { env = {}, at = "krb" } = {}) =>
  tryCli([name, at, "--namespace", ns.name, ...args], { env });
const must = async (outcome) => succeeded("krb-operator", await outcome);
const refusal = async (outcome) => {
  const { code, stderr } = await outcome;
  expect(code).toBe(1);
  return stderr;
};
const primary = () => ({ namespace: ns.name, pod: "krb-0", container: "kadmin" });
const operatorSession = () => exec(primary(), ["cat", "/tmp/krb-operator/holder"]);

beforeAll(async () => {
  ns = await createNamespace("backup");
  server = await ns.apply(krbServer("krb"));
  const objects = [principals("app", "krb", ["app"]), principals("gone", "krb", ["gone"])];
  client = await createClient(await createNamespace("backup-client"));
  for (const object of objects) await waitReady(await ns.apply(object));
  app = await ns.get("Secret", "app");
  await kadminLocal(server, "addprinc -pw wonderland alice");

  const identity = await generateIdentity();
  writeFileSync(path("identity"), `${identity}\n`);
  writeFileSync(path("recipients"), `# ours\n${await identityToRecipient(identity)}\n`);
});
afterAll(() => rmSync(folder, { recursive: true }));

it("writes one private file that age opens, and leaves the operator's session alone", async () => {
  const session = await operatorSession();
  await must(command("backup", ["--recipients-file", path("recipients"), "--output", path("key.age")]));
  await must(command("backup", ["--output", path("passphrase.age")], { env: PASSPHRASE }));
  expect(await operatorSession()).toBe(session);

  expect(statSync(path("key.age")).mode & 0o777).toBe(0o600);
  const plain = await run(await tool("age"), ["--decrypt", ...BY_KEY, path("key.age")]);
  expect(plain).toMatch(/^krb-operator backup 1\n/);
  expect(plain).toContain((await ns.get("Secret", "krb-realm")).data.seed);
  expect(plain).toContain("\talice@EXAMPLE.COM\t");
});

it("changes nothing for another realm, or for a realm in use without --replace", async () => {
  await ns.apply(krbServer("other", { realm: "OTHER.EXAMPLE", suspend: true }));
  const session = await operatorSession();
  const restore = (flags: string[], at?: string) =>
    refusal(command("restore", ["--file", path("key.age"), ...BY_KEY, ...flags], { at }));

  expect(await restore(["--replace"], "other")).toMatch(/EXAMPLE\.COM, but .* OTHER\.EXAMPLE/);
  expect(await restore([])).toMatch(/has 3 principals .* Add --replace/);

  expect((await ns.get("KrbServer", "krb")).metadata.annotations?.[RESTORING]).toBeUndefined();
  expect(await operatorSession()).toBe(session);
  await ns.removeAndWait("KrbServer", "other");
});

it("replaces a realm in use, keeps newer keys, and finishes when run again after an interruption", async () => {
  await ns.patch("Principals", "app", { metadata: { annotations: { [`${GROUP}/rekey`]: "leaked" } } });
  const rekeyed = await eventually(async () => {
    const secret = await ns.get("Secret", "app");
    expect(secret.data["krb5.keytab"]).not.toBe(app.data["krb5.keytab"]);
    await client.login(secret, "app");
    return secret;
  });
  await kadminLocal(server, "delprinc -force alice", "addprinc -nokey later");

  // A file in the way of the last step in the pod stops the restore with the database already loaded.
  const restore = (flags: string[]) => command("restore", ["--file", path("key.age"), ...BY_KEY, ...flags]);
  await exec(primary(), ["mkdir", "/var/lib/krb5kdc/realm-id.new"]);
  const stderr = await refusal(restore(["--replace"]));
  expect(stderr).toContain("run it again");
  expect(stderr).toMatch(/realm-id\.new: Is a directory/);
  expect((await ns.get("KrbServer", "krb")).metadata.annotations).toHaveProperty([RESTORING]);
  await exec(primary(), ["rmdir", "/var/lib/krb5kdc/realm-id.new"]);
  await must(restore([]));

  await client.loginByPassword(app, "alice", "wonderland");
  expect(await kadminLocal(server, "getprinc later")).toContain("does not exist");
  await eventually(() => client.login(rekeyed, "app"));
  expect((await ns.get("Secret", "app")).data["krb5.keytab"]).toBe(rekeyed.data["krb5.keytab"]);
  await expect(client.login(app, "app")).rejects.toThrow(/Preauthentication failed|Password incorrect/);
});

it("restores onto ephemeral storage, whose pod a new realm Secret replaces", async () => {
  await ns.dispose();
  ns = await createNamespace("ephemeral");
  await waitReady(await ns.apply(krbServer("krb", { storage: { type: "Ephemeral" } })));
  writeFileSync(path("passphrase"), `${PASSPHRASE.KRB_OPERATOR_PASSPHRASE}\n`);
  const flags = ["--file", path("passphrase.age"), "--passphrase-file", path("passphrase")];
  const outcome = await command("restore", [...flags, "--timeout", "90s"]);
  await must(outcome);
  expect(outcome.stderr).toMatch(/Warning: principals of the namespace backup-\w+ will be disabled/);
  const { data } = await ns.get("ConfigMap", "krb-krb5");
  await eventually(() => client.run("kinit alice", { files: data, stdin: "wonderland\n" }));
});

it("makes a missing realm Secret of the user's own, and leaves one that differs alone without --replace", async () => {
  await ns.dispose();
  ns = await createNamespace("own-secret");
  await ns.apply(krbServer("krb", { realmSecretRef: { name: "mine" } }));
  const restore = () => command("restore", ["--file", path("key.age"), ...BY_KEY, "--timeout", "90s"]);

  await ns.apply(krbServer("other", { realmSecretRef: { name: "theirs" }, suspend: true }));
  await ns.apply(secret("theirs", { seed: "x".repeat(32) }));
  const overwrite = command("restore", ["--file", path("key.age"), ...BY_KEY], { at: "other" });
  expect(await refusal(overwrite)).toContain("is your own (spec.realmSecretRef)");

  await must(restore());
  expect((await ns.get("Secret", "mine")).metadata.labels).toBeUndefined();
  const { data } = await ns.get("ConfigMap", "krb-krb5");
  await eventually(() => client.run("kinit alice", { files: data, stdin: "wonderland\n" }));
});

import { beforeAll, expect, test } from "vitest";
import type { Manifest } from "./support/api.ts";
import type { Client } from "./support/client.ts";
import { eventually } from "./support/eventually.ts";
import { kadminLocal } from "./support/exec.ts";
import { createJavaClient, JAVA_LOGIN } from "./support/java-client.ts";
import { principals, secret, secretData, secretText } from "./support/manifests.ts";
import { createNamespace, type Namespace } from "./support/namespace.ts";
import { changeServer, createRealm, replacePod } from "./support/realm.ts";
import { waitReady, waitReason } from "./support/status.ts";

interface Side {
  ns: Namespace;
  realm: string;
  host: string;
  server: Manifest;
}

let a: Side;
let b: Side;
let client: Client;

async function createSide(ns: Namespace, realm: string, spec: object = {}): Promise<Side> {
  const host = `web.${ns.name}.svc.cluster.local`;
  const { server } = await createRealm(ns, "kdc", { realm, ...spec }, ["alice", `HTTP/${host}`]);
  return { ns, realm, host, server };
}

beforeAll(async () => {
  const [first, second] = await Promise.all([createNamespace("trust-a"), createNamespace("trust-b")]);
  [a, b, client] = await Promise.all([
    createSide(first, "A.EXAMPLE", { storage: { type: "Ephemeral" } }),
    createSide(second, "B.EXAMPLE", {
      encryptionTypes: ["aes256-cts-hmac-sha384-192", "aes128-cts-hmac-sha256-128"],
    }),
    createJavaClient(first),
  ]);
});

const trustIn = (other: Side, allow: string) => ({
  realm: other.realm,
  kdcs: [`kdc.${other.ns.name}.svc.cluster.local`],
  allow,
  passwordSecretRef: { name: "trust", key: "password" },
});

const setTrust = (side: Side, other: Side, allow?: string) =>
  changeServer(side.ns, "kdc", { trusts: allow ? [trustIn(other, allow)] : null });

const setPassword = (side: Side, password: string) => side.ns.apply(secret("trust", { password }));

/** The side's keytab Secret, once it has the server's present krb5.conf. */
const keytabOf = ({ ns }: Side) =>
  eventually(async () => {
    const keytab = await ns.get("Secret", "kdc-keytab");
    expect(secretText(keytab, "krb5.conf")).toBe((await ns.get("ConfigMap", "kdc-krb5")).data["krb5.conf"]);
    return keytab;
  });

/** A client of `from` gets a ticket that the service of `to` accepts. It names only the host. */
async function use(from: Side, to: Side, naming = `-S HTTP ${to.host}`) {
  const files = { "service.keytab": secretData(await keytabOf(to))["krb5.keytab"] };
  const script = `kinit -k -t krb5.keytab alice && kvno -k service.keytab ${naming}`;
  return client.run(script, { secret: await keytabOf(from), files });
}

const useByFullName = (from: Side, to: Side) => use(from, to, `HTTP/${to.host}@${to.realm}`);
const NO_TRUST = /Server (\S+ )?not found in Kerberos database/;

test("a trust without its password stalls the server, but principals are still served", async () => {
  await a.ns.patch("KrbServer", "kdc", { spec: { trusts: [trustIn(b, "OurClients")] } });
  expect((await waitReason(a.server, "PasswordNotFound")).status.error).toContain("Secret trust");
  await waitReady(await a.ns.apply(principals("meanwhile", "kdc", ["bob"])));
  await setPassword(a, "pässwörd $(x) 'quoted'\n");
  await waitReady(a.server, 5000);
});

test("a one-way trust works with the generated configuration, in that direction only", async () => {
  await setPassword(b, "pässwörd $(x) 'quoted'");
  await setTrust(b, a, "TheirClients");
  expect(await use(a, b)).toContain("keytab entry valid");
  await client.run(`${JAVA_LOGIN} alice HTTP@${b.host}`, { secret: await keytabOf(a) });
  await expect(useByFullName(b, a)).rejects.toThrow(NO_TRUST);
});

test("Both works both ways, also after one side has lost its database", async () => {
  await Promise.all([setTrust(a, b, "Both"), setTrust(b, a, "Both")]);
  await replacePod(a.ns, "kdc-0");
  await waitReady(a.server);
  await eventually(() => use(a, b));
  expect(await use(b, a)).toContain("keytab entry valid");
});

test("a changed password takes effect, and holds once both sides have it", async () => {
  await setPassword(a, "second");
  await eventually(() => expect(use(a, b)).rejects.toThrow(/integrity check failed|PROCESS_TGS/), 5000);
  await setPassword(b, "second");
  await eventually(() => use(a, b), 5000);
});

test("removing a trust ends it", async () => {
  await setTrust(b, a);
  await expect(use(a, b)).rejects.toThrow(NO_TRUST);
  expect(await kadminLocal(b.server, "listprincs")).not.toContain("A.EXAMPLE");
  expect(secretText(await keytabOf(b), "krb5.conf")).not.toContain("A.EXAMPLE");
});

test("a realm that is run by hand can be the other side, and its principals are never touched", async () => {
  const names = ["krbtgt/B.EXAMPLE@A.EXAMPLE", "krbtgt/A.EXAMPLE@B.EXAMPLE"];
  await kadminLocal(b.server, ...names.map((name) => `addprinc -pw second -e aes256-cts:normal ${name}`));
  expect(await use(a, b)).toContain("keytab entry valid");

  const entries = () => kadminLocal(b.server, ...names.map((name) => `getprinc ${name}`));
  const before = await entries();
  await b.ns.patch("KrbServer", "kdc", { spec: { trusts: [trustIn(a, "Both")] } });
  expect((await waitReason(b.server, "PrincipalTaken")).status.error).toContain("was made by hand");
  expect(await use(b, a)).toContain("keytab entry valid");
  await setTrust(b, a);
  expect(await entries()).toBe(before);
});

import { randomBytes } from "node:crypto";
import { beforeAll, expect, test } from "vitest";
import { api, type Manifest } from "./support/api.ts";
import { type Client, createClient } from "./support/client.ts";
import { eventually } from "./support/eventually.ts";
import { kadminLocal } from "./support/exec.ts";
import { condition } from "./support/invariants.ts";
import { GROUP, krbServer, secret } from "./support/manifests.ts";
import { createNamespace, type Namespace } from "./support/namespace.ts";
import { changeServer, createRealm, replacePod } from "./support/realm.ts";
import { waitReady, waitReason, waitStatus } from "./support/status.ts";

// What becomes of a realm when its server, its volume or its realm Secret goes.

let ns: Namespace;
let client: Client;

beforeAll(async () => {
  ns = await createNamespace("lifecycle");
  client = await createClient(ns);
});

const login = (keytab: Manifest) => eventually(() => client.login(keytab, "alice"));
const dataOf = async (name: string) => (await ns.get("Secret", name)).data;

/** Everything that is labelled as this server's. */
async function objectsOf(server: string): Promise<string[]> {
  const kinds = ["StatefulSet", "Pod", "Service", "ConfigMap", "Secret", "PersistentVolumeClaim"];
  const lists = await Promise.all(kinds.map((kind) => ns.list(kind, `app.kubernetes.io/instance=${server}`)));
  return lists.flat().map(({ metadata }) => metadata.name);
}

test.concurrent("Retain outlives a foreground delete, and Delete then removes all", async () => {
  const { server, keytab } = await createRealm(ns, "kept", {}, ["alice"]);
  await kadminLocal(server, "addprinc -pw by-hand bob");
  const admin = await dataOf("kept-admin");

  await ns.removeAndWait("KrbServer", "kept", { propagationPolicy: "Foreground" });
  await eventually(async () => expect(await objectsOf("kept")).toEqual(["kept-realm", "data-kept-0"]));

  // The volume holds EXAMPLE.COM, whatever the new object says.
  await waitReason(await ns.apply(krbServer("kept", { realm: "OTHER.EXAMPLE" })), "RealmMismatch");
  await ns.removeAndWait("KrbServer", "kept");

  await waitReady(await ns.apply(krbServer("kept", { deletionPolicy: "Delete" })));
  await login(keytab);
  await client.loginByPassword(keytab, "bob", "by-hand");
  expect(await dataOf("kept-admin")).toEqual(admin);

  await ns.removeAndWait("KrbServer", "kept");
  await eventually(async () => expect(await objectsOf("kept")).toEqual([]));
});

test.concurrent(
  "a server made again at once after Delete is a new realm, and its namespace can go",
  async () => {
    const own = await createNamespace("lifecycle");
    const manifest = krbServer("brief", { deletionPolicy: "Delete" });
    await waitReady(await own.apply(manifest));
    const first = await own.get("Secret", "brief-realm");
    await own.removeAndWait("KrbServer", "brief");
    await waitReady(await own.apply(manifest));
    expect((await own.get("Secret", "brief-realm")).data).not.toEqual(first.data);
    await own.dispose();
    await eventually(async () => expect(await api.find("Namespace", own.name)).toBeUndefined());
  },
);

test.concurrent.each([
  ["Persistent", "lost", "data-lost-0"],
  ["Ephemeral", "ephemeral", undefined],
])("%s: keytabs and tickets outlive the database", async (type, name, claim) => {
  const { server, keytab } = await createRealm(ns, name, { storage: { type } }, ["alice", "HTTP/web"]);
  expect(await ns.list("PersistentVolumeClaim", `app.kubernetes.io/instance=${name}`)).toHaveLength(
    claim ? 1 : 0,
  );
  await kadminLocal(server, "addprinc -pw by-hand bob");
  const ticket = `export KRB5CCNAME=/tmp/${name};`;
  await eventually(() => client.run(`${ticket} kinit -k -t krb5.keytab alice`, { secret: keytab }));

  await replacePod(ns, `${name}-0`, claim);
  await waitReady(server);
  expect(await kadminLocal(server, "listprincs")).not.toContain("bob@");
  await login(keytab);
  const accepted = await client.run(`${ticket} kvno -k krb5.keytab HTTP/web`, { secret: keytab });
  expect(accepted).toContain("keytab entry valid");
  expect(await dataOf(`${name}-keytab`)).toEqual(keytab.data);
});

test.concurrent("a lost or changed realm Secret stalls the server, whose KDC goes on serving", async () => {
  const { server, keytab } = await createRealm(ns, "stalls", {}, ["alice"]);
  const { data, metadata } = await ns.get("Secret", "stalls-realm");
  const derived = () =>
    Promise.all([dataOf("stalls-admin"), dataOf("stalls-kdc"), ns.get("Pod", "stalls-0")]);
  const [admin, kdc, pod] = await derived();

  await ns.remove("Secret", "stalls-realm");
  expect(condition(await waitReason(server, "RealmSecretMissing"), "Stalled")).toBeDefined();
  expect(await ns.find("Secret", "stalls-realm")).toBeUndefined();

  await ns.apply(secret("stalls-realm", { seed: randomBytes(32) }, { labels: metadata.labels }));
  await waitReason(server, "RealmMismatch");
  expect(await derived()).toMatchObject([admin, kdc, { metadata: { uid: pod.metadata.uid } }]);
  await login(keytab);

  await ns.patch("Secret", "stalls-realm", { data });
  await waitReady(server);
  expect(await dataOf("stalls-keytab")).toEqual(keytab.data);
});

test.concurrent("realmSecretRef is waited for, checked, and never written or deleted", async () => {
  const spec = { realmSecretRef: { name: "mine" }, deletionPolicy: "Delete" };
  const server = await ns.apply(krbServer("own", spec));
  const refused = (text: string) =>
    waitStatus(server, ({ status }) => expect(status.error).toContain(text), 5000);
  await waitReason(server, "RealmSecretMissing");
  await ns.apply(secret("mine", { seed: randomBytes(31) }));
  await refused("at least 32 random bytes");
  await ns.apply(secret("mine", { seed: randomBytes(32) }, { annotations: { [`${GROUP}/format`]: "3" } }));
  await refused("needs a newer operator");
  expect(await objectsOf("own")).toEqual([]);

  await ns.apply(secret("mine", { seed: randomBytes(32) }));
  await waitReady(server);
  const admin = await dataOf("own-admin");

  // Another realm is taken up once the volume of the first is gone.
  const next = await ns.apply(secret("next", { seed: randomBytes(64) }));
  await waitReason(
    await ns.patch("KrbServer", "own", { spec: { realmSecretRef: { name: "next" } } }),
    "RealmMismatch",
  );
  await ns.remove("PersistentVolumeClaim", "data-own-0");
  await ns.removeAndWait("Pod", "own-0");
  await changeServer(ns, "own", {});
  expect(await dataOf("own-admin")).not.toEqual(admin);
  expect(await ns.find("Secret", "own-realm")).toBeUndefined();

  await ns.removeAndWait("KrbServer", "own");
  expect((await ns.get("Secret", "next")).metadata.resourceVersion).toBe(next.metadata.resourceVersion);
});

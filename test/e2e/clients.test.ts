import { beforeAll, expect, test } from "vitest";
import type { Manifest } from "./support/api.ts";
import type { Client } from "./support/client.ts";
import { sandboxLog } from "./support/cluster.ts";
import { eventually } from "./support/eventually.ts";
import { kadminLocal } from "./support/exec.ts";
import { createJavaClient, JAVA_LOGIN } from "./support/java-client.ts";
import { GROUP, secretText } from "./support/manifests.ts";
import { createNamespace, type Namespace } from "./support/namespace.ts";
import { changeServer, createRealm } from "./support/realm.ts";
import { waitReason } from "./support/status.ts";

// The generated krb5.conf, as MIT and Java clients meet it.

let ns: Namespace;
let client: Client;
let server: Manifest;
let keytab: Manifest;
let host: string;

beforeAll(async () => {
  ns = await createNamespace("clients");
  host = `kdc.${ns.name}.svc.cluster.local`;
  [client, { server, keytab }] = await Promise.all([
    createJavaClient(ns),
    createRealm(ns, "kdc", {}, ["alice", `HTTP/${host}`]),
  ]);
  await eventually(() => client.login(keytab, "alice"));
});

const mitLogin = () => `kinit -k -t krb5.keytab alice && kvno -S HTTP ${host}`;
const javaLogin = () => `${JAVA_LOGIN} alice HTTP@${host}`;
const withConf = (conf: string) => ({ secret: keytab, files: { "krb5.conf": conf } });
const published = async () => (await ns.get("ConfigMap", "kdc-krb5")).data;

/** The generated krb5.conf, but for a Service that carries only one protocol. */
async function confOver(protocol: string) {
  const name = protocol.toLowerCase();
  const ports = [{ port: 88, protocol, targetPort: `kdc-${name}` }];
  await ns.apply({
    kind: "Service",
    metadata: { name },
    spec: { selector: { [`${GROUP}/kdc`]: "kdc" }, ports },
  });
  return secretText(keytab, "krb5.conf").replaceAll(host, host.replace("kdc", name));
}

test("a login and a service ticket ask DNS for addresses only", async () => {
  const { podIP } = (await ns.get("Pod", client.pod)).status;
  const start = sandboxLog("coredns").length;
  await client.run(`${mitLogin()} && ! getent hosts the-end.${host}.`, { secret: keytab });
  const queries = await eventually(() => {
    const lines = sandboxLog("coredns")
      .slice(start)
      .split("\n")
      .filter((line) => line.includes(` ${podIP}:`));
    expect(lines.join()).toContain("the-end");
    return lines;
  });
  expect(new Set(queries.map((line) => /"(\w+) IN/.exec(line)?.[1]))).toEqual(new Set(["A", "AAAA"]));
});

test("with TCP alone, MIT and Java log in within a second", async () => {
  const options = withConf(await confOver("TCP"));
  await eventually(() => client.run(mitLogin(), options));
  const timed = `start=$(date +%s%3N); ${mitLogin()} >/dev/null; echo $(($(date +%s%3N) - start))`;
  // A client that waits for UDP is slow every time, and one on a busy machine is not.
  for (const script of [timed, javaLogin()]) {
    await eventually(async () => expect(Number(await client.run(script, options))).toBeLessThan(1000));
  }
});

test("UDP works where it is open", async () => {
  const conf = (await confOver("UDP")).replace("udp_preference_limit = 1", "udp_preference_limit = 4096");
  const trace = await eventually(() =>
    client.run(`export KRB5_TRACE=/dev/stdout; ${mitLogin()}`, withConf(conf)),
  );
  expect(trace).toMatch(/Received answer .* from dgram/);
});

test("one krb5.conf serves kinit, kinit -R and Java under any ticket limits", async () => {
  const limits = [
    ["24h", "7d"],
    ["10m", "10m"],
    ["30d", "1h"],
    ["400d", "800d"],
    ["10h", "0s"],
  ];
  for (const [maxLifetime, maxRenewableLifetime] of limits) {
    await changeServer(ns, "kdc", { tickets: { maxLifetime, maxRenewableLifetime } });
    await eventually(() => client.login(keytab, "alice"));
    const renew = maxRenewableLifetime === "0s" ? "" : "kinit -R;";
    await client.run(`${mitLogin()}; ${renew} ${javaLogin()}`, { secret: keytab });
  }
  expect((await published())["krb5.conf"]).toBe(secretText(keytab, "krb5.conf"));
});

test("clientConfig reaches every keytab Secret, without a restart", async () => {
  const { uid } = (await ns.get("Pod", "kdc-0")).metadata;
  const clientConfig = {
    libdefaults: { forwardable: "true" },
    domainRealm: { ".corp.example": "CORP.EXAMPLE" },
  };
  await changeServer(ns, "kdc", { clientConfig });
  const changed = await eventually(async () => {
    const now = await ns.get("Secret", "kdc-keytab");
    expect(secretText(now, "krb5.conf")).toContain("[domain_realm]\n  .corp.example = CORP.EXAMPLE\n");
    return now;
  });
  expect(await client.run("kinit -k -t krb5.keytab alice && klist -f", { secret: changed })).toMatch(
    /Flags: F/,
  );
  expect((await ns.get("Pod", "kdc-0")).metadata.uid).toBe(uid);
});

test("a setting that would add a line or a section is refused, and changes nothing", async () => {
  const before = await published();
  const set = (libdefaults: object) =>
    ns.patch("KrbServer", "kdc", { spec: { clientConfig: { libdefaults } } });
  await expect(set({ rdns: "false\n[realms]" })).rejects.toThrow("spec.clientConfig.libdefaults.rdns");
  await set({ "[realms]\nx": "y" });
  expect((await waitReason(server, "InvalidSpec")).status.error).toContain("must have a key of letters");
  expect(await published()).toEqual(before);
  await changeServer(ns, "kdc", { clientConfig: null });
});

test("a NodePort gives outside clients logins and kpasswd, and never kadmin", async () => {
  await changeServer(ns, "kdc", { external: { type: "NodePort", annotations: { "example.com/a": "1" } } });
  const service = await ns.get("Service", "kdc-external");
  expect(service.metadata.annotations).toHaveProperty(["example.com/a"]);
  expect(service.spec.ports.map(({ port }) => port)).toEqual([88, 88, 464, 464]);
  const conf = (await published())["krb5-external.conf"];
  const { hostIP } = (await ns.get("Pod", "kdc-0")).status;
  expect(conf).toContain(`kdc = ${hostIP}:${service.spec.ports[0].nodePort}\n`);
  expect(conf).not.toMatch(/admin_server|cluster\.local/);

  await eventually(() => client.run(mitLogin(), withConf(conf)));
  await kadminLocal(server, "addprinc -pw first bob");
  const stdin = "first\nsecond\nsecond\n";
  expect(await client.run("kpasswd bob", { ...withConf(conf), stdin })).toContain("Password changed");

  await changeServer(ns, "kdc", { external: { address: "kdc.example.com", annotations: null } });
  const changed = await ns.get("Service", "kdc-external");
  expect(changed.metadata.annotations).not.toHaveProperty(["example.com/a"]);
  expect(changed.spec.ports).toEqual(service.spec.ports);
  expect((await published())["krb5-external.conf"]).toBe(conf.replaceAll(hostIP, "kdc.example.com"));
});

test("a load balancer's address is waited for, and removing external removes its Service and file", async () => {
  await ns.patch("KrbServer", "kdc", { spec: { external: { type: "LoadBalancer", address: null } } });
  await waitReason(server, "AddressPending");
  const ingress = [{ hostname: "lb.example.com" }];
  await ns.patch("Service", "kdc-external/status", { status: { loadBalancer: { ingress } } });
  await eventually(async () =>
    expect((await published())["krb5-external.conf"]).toContain("lb.example.com:88\n"),
  );

  await changeServer(ns, "kdc", { external: null });
  expect(await ns.find("Service", "kdc-external")).toBeUndefined();
  expect(Object.keys(await published())).toEqual(["krb5.conf"]);
});

import { randomInt } from "node:crypto";
import { beforeAll, expect, test } from "vitest";
import type { Manifest } from "./support/api.ts";
import type { Client } from "./support/client.ts";
import { sandboxLog } from "./support/cluster.ts";
import { eventually } from "./support/eventually.ts";
import { kadminLocal } from "./support/exec.ts";
import { createJavaClient, JAVA_LOGIN } from "./support/java-client.ts";
import { LOCAL_NAME } from "./support/local-name.ts";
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
    createRealm(ns, "kdc", {}, ["alice", "nn/node1", "bob/admin", `HTTP/${host}`]),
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

test("a service maps principals to local names by authToLocal, and Java reads the same file", async () => {
  const authToLocal = [
    String.raw`RULE:[2:$1;$2@$0](^n{2};node[0-9]+@EXAMPLE\.COM$)s/;.*$/#"x"/ s/^n{2}/hdfs/`,
    "DEFAULT",
  ];
  await changeServer(ns, "kdc", { clientConfig: { authToLocal } });
  const options = withConf((await published())["krb5.conf"]);
  const args = [host, "nn/node1", "alice", "bob/admin"];
  expect(await client.run(LOCAL_NAME, { ...options, args })).toBe('hdfs#"x"\nalice\nrefused\n');
  await client.run(javaLogin(), options);
});

test("a setting that would add a line or a section is refused, and changes nothing", async () => {
  const before = await published();
  const set = (libdefaults: object) =>
    ns.patch("KrbServer", "kdc", { spec: { clientConfig: { libdefaults } } });
  await expect(set({ rdns: "false\n[realms]" })).rejects.toThrow("libdefaults[rdns]");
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

test("either protocol alone serves logins and kpasswd, at node ports that the spec can name", async () => {
  const nodePortsNow = async () =>
    (await ns.get("Service", "kdc-external")).spec.ports.map(({ nodePort }) => nodePort);
  // Kubernetes allocates these last.
  const nodePorts = { kdc: 30_000 + randomInt(40), kpasswd: 30_040 + randomInt(40) };
  const passwords = ["second", "TCP", "UDP"];
  for (const [protocol, transport] of [
    ["TCP", "stream"],
    ["UDP", "dgram"],
  ]) {
    const settings = { protocols: [protocol], sessionAffinity: "None", externalTrafficPolicy: "Local" };
    await changeServer(ns, "kdc", { external: { address: null, nodePorts, ...settings } });
    expect(await nodePortsNow()).toEqual([nodePorts.kdc, nodePorts.kpasswd]);
    const options = withConf((await published())["krb5-external.conf"]);
    const trace = await eventually(() => client.run(`export KRB5_TRACE=/dev/stdout; ${mitLogin()}`, options));
    expect(new Set(trace.match(/stream|dgram/g))).toEqual(new Set([transport]));
    await client.run(javaLogin(), options);
    const stdin = `${passwords.shift()}\n${protocol}\n${protocol}\n`;
    expect(await client.run("kpasswd bob", { ...options, stdin })).toContain("Password changed");
  }

  const external = { protocols: null, nodePorts: null, sessionAffinity: null, externalTrafficPolicy: null };
  await changeServer(ns, "kdc", { external });
  expect((await nodePortsNow()).toSorted()).toEqual([
    nodePorts.kdc,
    nodePorts.kdc,
    nodePorts.kpasswd,
    nodePorts.kpasswd,
  ]);
  expect((await ns.get("Service", "kdc-external")).spec).toMatchObject({
    sessionAffinity: "ClientIP",
    externalTrafficPolicy: "Cluster",
  });
});

test("a load balancer's class can be set, changed and removed, and only that replaces the Service", async () => {
  const change = async (external: object) => {
    const before = await ns.get("Service", "kdc-external");
    await changeServer(ns, "kdc", { external });
    const { metadata, spec } = await ns.get("Service", "kdc-external");
    return [
      metadata.uid === before.metadata.uid ? "kept" : "new",
      spec.loadBalancerClass,
      spec.loadBalancerIP,
    ];
  };
  const ip = "192.0.2.1";
  await expect(change({ loadBalancerIP: ip })).rejects.toThrow("must have the type LoadBalancer");
  const first = { type: "LoadBalancer", address: "lb.example.com", externalTrafficPolicy: "Local" };
  expect(await change({ ...first, loadBalancerIP: ip })).toEqual(["kept", undefined, ip]);
  const { ports } = (await ns.get("Service", "kdc-external")).spec;
  const nodePorts = { kdc: ports.find(({ port }) => port === 88).nodePort };
  expect(await change({ loadBalancerClass: "a", nodePorts })).toEqual(["new", "a", ip]);
  expect(await change({ loadBalancerIP: null, externalTrafficPolicy: null })).toEqual([
    "kept",
    "a",
    undefined,
  ]);

  const { uid } = (await ns.get("Service", "kdc-external")).metadata;
  await ns.patch("KrbServer", "kdc", { spec: { external: { loadBalancerClass: "not/a/class" } } });
  expect((await waitReason(server, "InvalidSpec")).status.error).toContain("spec.loadBalancerClass");
  expect((await ns.get("Service", "kdc-external")).metadata.uid).toBe(uid);

  expect(await change({ loadBalancerClass: "b" })).toEqual(["new", "b", undefined]);
  expect(await change({ loadBalancerClass: null })).toEqual(["new", undefined, undefined]);
  expect(await change({ loadBalancerClass: "c" })).toEqual(["new", "c", undefined]);
  expect(await change({ type: "NodePort", loadBalancerClass: null })).toEqual(["kept", undefined, undefined]);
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

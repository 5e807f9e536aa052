import { beforeAll, describe, expect, test } from "vitest";
import { startDriver, targetOf } from "../bench/logins/driver-pod.ts";
import type { Manifest } from "./support/api.ts";
import { operatorWrites } from "./support/audit.ts";
import { type Client, createClient } from "./support/client.ts";
import { cluster, kubectl } from "./support/cluster.ts";
import { waitWarning } from "./support/events.ts";
import { consistently, eventually } from "./support/eventually.ts";
import { kadminLocal } from "./support/exec.ts";
import { condition } from "./support/invariants.ts";
import { waitKdcProcesses } from "./support/kdc-processes.ts";
import { krbServer, principals, secret, secretData, secretText } from "./support/manifests.ts";
import { createNamespace, type Namespace } from "./support/namespace.ts";
import { changeServer, createRealm, inKdc } from "./support/realm.ts";
import { waitReady, waitReason, waitStatus } from "./support/status.ts";

// What a KrbServer is made of. Its three servers share one namespace.

let ns: Namespace;
let client: Client;

beforeAll(async () => {
  ns = await createNamespace("server");
  client = await createClient(ns);
});

const login = (keytab: Manifest, name: string) => eventually(() => client.login(keytab, name));
const podUid = async (name: string) => (await ns.get("Pod", name)).metadata.uid;
const message = (server: Manifest) => condition(server, "Ready")?.message;

describe.concurrent("a server with default settings", () => {
  let server: Manifest;
  let keytab: Manifest;
  const OWNED = [
    ["StatefulSet", "plain"],
    ["Service", "plain"],
    ["ConfigMap", "plain-krb5"],
    ["ConfigMap", "plain-kdc"],
    ["Secret", "plain-admin"],
    ["Secret", "plain-kdc"],
  ] as const;

  test.sequential("has the published objects, labels and status", async () => {
    ({ server, keytab } = await createRealm(ns, "plain", {}, ["alice"]));
    expect((await waitReady(server)).status).toMatchObject({
      replicas: 1,
      readyReplicas: 1,
      address: `plain.${ns.name}.svc.cluster.local`,
    });
    const labels = { "app.kubernetes.io/managed-by": "krb-operator", "app.kubernetes.io/instance": "plain" };
    for (const [kind, name] of OWNED) {
      const ownerReferences = [{ kind: "KrbServer", uid: server.metadata.uid, controller: true }];
      expect((await ns.get(kind, name)).metadata).toMatchObject({ labels, ownerReferences });
    }
    for (const kept of [
      await ns.get("Secret", "plain-realm"),
      await ns.get("PersistentVolumeClaim", "data-plain-0"),
    ]) {
      expect(kept.metadata.labels).toMatchObject(labels);
      expect(kept.metadata.ownerReferences).toBeUndefined();
      expect(kept.metadata.annotations["argocd.argoproj.io/sync-options"]).toContain("Prune=false");
    }
    const { ports } = (await ns.get("Service", "plain")).spec;
    expect(ports.map(({ port, protocol }) => `${port}/${protocol}`).join(" ")).toBe(
      "88/TCP 88/UDP 464/TCP 464/UDP 749/TCP",
    );
    expect(await ns.get("Pod", "plain-0")).toMatchObject({
      spec: { securityContext: { fsGroup: 10001 } },
      status: { qosClass: "Burstable" },
    });
    expect(await ns.find("PodDisruptionBudget", "plain")).toBeUndefined();
    expect(await login(keytab, "alice")).toContain("alice@EXAMPLE.COM");
  });

  test.sequential("answers 200 logins that begin at once over TCP", async () => {
    const drive = await startDriver(ns);
    const target = await targetOf(ns, "plain-0", secretData(keytab)["krb5.keytab"]);
    expect(await drive({ ...target, work: "storm", count: 200 })).toMatchObject({ unanswered: 0 });
  });

  test.sequential("starts all of its KDC's processes again when one is killed", async () => {
    const before = await waitKdcProcesses(ns, "plain-0");
    await inKdc(ns, "plain-0", 'kill -KILL "$1"', before[4]);
    await waitKdcProcesses(ns, "plain-0", 10, before);
    await login(keytab, "alice");
  });

  test.sequential("leaves no KDC process with a database file that was replaced", async () => {
    const before = await waitKdcProcesses(ns, "plain-0");
    await inKdc(ns, "plain-0", "cd /var/lib/krb5kdc/db && cp principal.ulog copy && mv copy principal.ulog");
    await waitKdcProcesses(ns, "plain-0", 10, before);
    await login(keytab, "alice");
  });

  test.sequential("leaves no KDC process while its primary is not confirmed", async () => {
    await waitKdcProcesses(ns, "plain-0");
    // With a limit of 0 s, even a new confirmation by DNS is too old.
    await inKdc(ns, "plain-0", "echo 0 >/tmp/confirmed-at && echo 0 >/tmp/failover-after");
    await waitKdcProcesses(ns, "plain-0", 0);
    await inKdc(ns, "plain-0", "rm /tmp/failover-after");
    await waitKdcProcesses(ns, "plain-0");
    await login(keytab, "alice");
  });

  test.sequential("grows its volume claim, and that of later pods, without a restart", async () => {
    await eventually(async () => {
      const [set, pod] = [await ns.get("StatefulSet", "plain"), await ns.get("Pod", "plain-0")];
      expect(pod.metadata.ownerReferences[0].uid).toBe(set.metadata.uid);
    });
    const uid = await podUid("plain-0");
    await changeServer(ns, "plain", { storage: { size: "2048Mi" } });
    const claim = await ns.get("PersistentVolumeClaim", "data-plain-0");
    const [template] = (await ns.get("StatefulSet", "plain")).spec.volumeClaimTemplates;
    expect([claim, template].map(({ spec }) => spec.resources.requests.storage)).toEqual(["2Gi", "2Gi"]);
    expect(await podUid("plain-0")).toBe(uid);
  });

  test.sequential("replaces its pod on kubectl rollout restart", async () => {
    const uid = await podUid("plain-0");
    await kubectl("rollout", "restart", "-n", ns.name, "statefulset/plain");
    await eventually(async () => expect(await podUid("plain-0")).not.toBe(uid));
    await waitReady(server);
  });

  test.sequential("repairs nothing while suspended, and catches up afterwards", async () => {
    await waitReady(await ns.patch("KrbServer", "plain", { spec: { suspend: true } }));
    await ns.remove("ConfigMap", "plain-krb5");
    await consistently(async () => expect(await ns.find("ConfigMap", "plain-krb5")).toBeUndefined(), 2500);
    await login(keytab, "alice");
    await changeServer(ns, "plain", { suspend: false });
    expect(await ns.find("ConfigMap", "plain-krb5")).toBeDefined();
  });

  test.sequential("repairs its own principals, but leaves a krbtgt that was rolled by hand", async () => {
    await kadminLocal(server, "cpw -randkey -keepold krbtgt/EXAMPLE.COM", "cpw -pw other admin/admin");
    await kadminLocal(server, "delprinc -force krb-operator/probe");
    const password = secretText(await ns.get("Secret", "plain-admin"), "krb5_pass");
    // A resync can fall between the two edits, and repair only the first.
    await eventually(async () => {
      await client.loginByPassword(keytab, "admin/admin", password);
      expect(await kadminLocal(server, "listprincs")).toContain("krb-operator/probe@");
    });
    expect(await kadminLocal(server, "getprinc krbtgt/EXAMPLE.COM")).toContain("Key: vno 2");
    await waitReady(server);
  });

  test.sequential(
    "warns of a grant whose first component is a wildcard, and not of a narrow one",
    async () => {
      const grant = (...principals: string[]) =>
        changeServer(ns, "plain", { grants: [{ namespaces: ["any"], principals }] });
      expect((await grant("svc-*", "HTTP/*.{namespace}.svc")).status.warnings).toBeUndefined();
      const { status } = await grant("HTTP/*.{namespace}.svc", "*/*.{namespace}.svc");
      expect(status.warnings).toEqual([expect.stringMatching(/\*\/\*\.\{namespace\}\.svc.*superuser/)]);
      await waitWarning(server, "BroadGrant", /superuser/);
    },
  );
});

describe.concurrent("a server with settings", () => {
  let server: Manifest;
  let keytab: Manifest;
  const pod = {
    labels: { team: "auth", "app.kubernetes.io/instance": "other" },
    annotations: { note: "$(reboot) `x`: {a}\nb" },
    resources: { requests: { cpu: "0.01" } },
    nodeSelector: { "kubernetes.io/os": "linux" },
    tolerations: [{ key: "dedicated", operator: "Exists" }],
    securityContext: { runAsUser: 1000800000, runAsGroup: 0, fsGroup: 1000800000 },
  };

  test.sequential(
    "serves, with kadmin, under a UID that has no passwd entry and on a read-only root",
    async () => {
      const encryptionTypes = ["aes256-cts-hmac-sha384-192", "aes128-cts-hmac-sha256-128"];
      const spec = { realm: "SET.EXAMPLE", pod, encryptionTypes, tickets: { maxLifetime: "1h" } };
      ({ server, keytab } = await createRealm(ns, "set", spec, ["alice"]));
      expect(await inKdc(ns, "set-0", "id -u; getent passwd $UID; touch /var/tmp/x 2>&1; true")).toMatch(
        /^1000800000\ntouch: .*Read-only file system\n$/,
      );
      expect(await login(keytab, "alice")).toContain("alice@SET.EXAMPLE");
      expect(await kadminLocal(server, "addprinc -randkey bob", "getprinc bob")).toContain(
        `Key: vno 1, ${encryptionTypes[0]}`,
      );
      const stdin = `${secretText(await ns.get("Secret", "set-admin"), "krb5_pass")}\n`;
      expect(await client.run("kadmin -p admin/admin -q listprincs", { secret: keytab, stdin })).toContain(
        "bob@",
      );
    },
  );

  test.sequential("passes spec.pod on as it is, but keeps its own labels", async () => {
    const { metadata, spec } = await ns.get("Pod", "set-0");
    expect(metadata).toMatchObject({
      labels: { team: "auth", "app.kubernetes.io/instance": "set" },
      annotations: pod.annotations,
    });
    expect(spec.nodeSelector).toEqual(pod.nodeSelector);
    expect(spec.tolerations).toContainEqual(pod.tolerations[0]);
    expect(spec.securityContext).toMatchObject({ ...pod.securityContext, runAsNonRoot: true });
    expect(spec.containers.map(({ resources }) => resources.requests.cpu)).toEqual(["10m", "10m"]);
  });

  test.sequential("writes nothing in a pass that finds all as it should be", async () => {
    await ns.patch("Service", "set", { metadata: { annotations: { "example.com/note": "stays" } } });
    await waitReady(server);
    const since = new Date();
    let passes = 0;
    await consistently(
      () => ns.patch("KrbServer", "set", { metadata: { annotations: { pass: `${passes++}` } } }),
      1500,
    );
    const writes = operatorWrites(since).filter(
      ({ namespace, name, resource }) =>
        namespace === ns.name && name?.startsWith("set") && resource !== "events",
    );
    expect(writes).toEqual([]);
    expect((await ns.get("Service", "set")).metadata.annotations).toMatchObject({
      "example.com/note": "stays",
    });
  });

  test.sequential("replaces the pod when the configuration changes, and new limits then hold", async () => {
    const lifetime = async () => {
      const script = `kinit -k -t krb5.keytab alice; read -r d1 t1 d2 t2 _ < <(LC_ALL=C klist | grep krbtgt)
        echo $(($(date -d "$d2 $t2" +%s) - $(date -d "$d1 $t1" +%s)))`;
      return Number(await eventually(() => client.run(script, { secret: keytab })));
    };
    expect(await lifetime()).toBe(3600);
    const uid = await podUid("set-0");
    await changeServer(ns, "set", { tickets: { maxLifetime: "2d" } });
    expect(await podUid("set-0")).not.toBe(uid);
    expect(await lifetime()).toBe(2 * 86400);
  });

  test.sequential("goes on serving principals when Kubernetes refuses its pod settings", async () => {
    await ns.patch("KrbServer", "set", { spec: { pod: { labels: { team: "not a label" } } } });
    expect(message(await waitReason(server, "InvalidSpec"))).toContain("spec.template.labels");
    await waitReady(await ns.apply(principals("later", "set", ["carol"])));
    await changeServer(ns, "set", { pod: { labels: { team: "auth" } } });
  });
});

describe.concurrent("a server that cannot start", () => {
  const taken = (server: Manifest, text: string) =>
    waitStatus(server, (now) => {
      expect(condition(now, "Stalled")).toMatchObject({ reason: "NameTaken" });
      expect(message(now)).toContain(text);
    });

  test.sequential("leaves others' objects as they are, and starts when their names are free", async () => {
    const foreign = [
      await ns.apply(secret("old-realm", { seed: "x".repeat(32) })),
      await ns.apply({ kind: "Service", metadata: { name: "old" }, spec: { ports: [{ port: 88 }] } }),
    ];
    // Not a valid reference, so the kubelet asks no registry for it.
    const server = await ns.apply(krbServer("old", { image: "NO/SUCH/IMAGE" }));
    for (const { kind, metadata } of foreign) {
      await taken(server, `${kind} ${metadata.name} was not made by this operator`);
      expect((await ns.get(kind, metadata.name)).metadata.resourceVersion).toBe(metadata.resourceVersion);
      await ns.remove(kind, metadata.name);
    }
    await waitStatus(server, (now) => expect(message(now)).toContain("cannot pull NO/SUCH/IMAGE"));
  });

  test.sequential("replaces a pod that is stuck on a bad image once the spec is corrected", async () => {
    await changeServer(ns, "old", { image: cluster.kdcImage });
  });

  test.sequential("does not take an object of another server whose name it shares", async () => {
    const before = await ns.get("Service", "old-peers");
    const server = await ns.apply(krbServer("old-peers", { storage: { type: "Ephemeral" } }));
    await taken(server, "Service old-peers belongs to the KrbServer old");
    await ns.removeAndWait("KrbServer", "old-peers");
    expect(await ns.get("Service", "old-peers")).toEqual(before);
  });

  test.sequential("says that its storage is pending", async () => {
    const server = await ns.apply(krbServer("slow", { storage: { storageClassName: "absent" } }));
    expect(message(await waitReason(server, "StoragePending"))).toContain("data-slow-0");
    await ns.removeAndWait("KrbServer", "slow");
  });

  test.sequential("stalls on a spec that the schema cannot refuse, and makes nothing", async () => {
    const trust = { realm: "EXAMPLE.COM", kdcs: ["kdc"], passwordSecretRef: { name: "x", key: "x" } };
    const server = await ns.apply(krbServer("wrong", { trusts: [trust] }));
    expect(message(await waitReason(server, "InvalidSpec"))).toContain("spec.trusts[0].realm");
    expect(await ns.list("Secret", "app.kubernetes.io/instance=wrong")).toEqual([]);
  });
});

import { beforeAll, describe, expect, test } from "vitest";
import type { Manifest } from "./support/api.ts";
import { kubectl } from "./support/cluster.ts";
import { eventually } from "./support/eventually.ts";
import { kadminLocal } from "./support/exec.ts";
import { principals } from "./support/manifests.ts";
import { createNamespace, type Namespace } from "./support/namespace.ts";
import { changeServer, createRealm, replacePod } from "./support/realm.ts";
import { loginAt, servingOf } from "./support/replicas.ts";
import { waitReady } from "./support/status.ts";

let ns: Namespace;

beforeAll(async () => {
  ns = await createNamespace("replicas");
});

describe.concurrent("three KDCs", () => {
  const PODS = ["three-0", "three-replica-0", "three-replica-1"];
  let server: Manifest;

  test.sequential("kubectl scale adds replicas and a disruption budget, and restarts nothing", async () => {
    ({ server } = await createRealm(ns, "three", {}, ["alice", "HTTP/web"]));
    const { uid } = (await ns.get("Pod", "three-0")).metadata;
    await kubectl("scale", "-n", ns.name, "krb/three", "--replicas=3");
    expect((await waitReady(server)).status).toMatchObject({ replicas: 3, readyReplicas: 3 });
    expect(await servingOf(ns, "three")).toEqual(PODS);
    expect((await ns.get("Pod", "three-0")).metadata.uid).toBe(uid);

    const { selector } = (await ns.get("KrbServer", "three/scale")).status;
    expect(await ns.list("Pod", selector)).toHaveLength(3);
    await eventually(async () => {
      const { status } = await ns.get("PodDisruptionBudget", "three");
      expect(status).toMatchObject({ expectedPods: 3, disruptionsAllowed: 1 });
    });
    const [spread] = (await ns.get("Pod", PODS[1])).spec.topologySpreadConstraints;
    expect(spread.topologyKey).toBe("kubernetes.io/hostname");
  });

  test.sequential("the Service sends logins to all, and kadmin only to the primary", async () => {
    await eventually(async () => {
      const slices = await ns.list("EndpointSlice", "kubernetes.io/service-name=three");
      const behind = (port: string) =>
        slices
          .filter(({ ports }) => ports?.some(({ name }) => name === port))
          .flatMap(({ endpoints }) => endpoints.map(({ targetRef }) => targetRef.name));
      expect(new Set(behind("kdc-tcp"))).toEqual(new Set(PODS));
      expect([behind("kadmin"), behind("kpasswd-tcp")]).toEqual([["three-0"], ["three-0"]]);
    });
  });

  test.sequential("a new principal is published only when every KDC has it", async () => {
    for (const name of ["new1", "new2", "new3"]) {
      await ns.apply(principals(name, "three", [{ name, password: { value: "secret" } }]));
      await eventually(async () =>
        expect((await ns.get("Secret", name)).data).toHaveProperty(["krb5.keytab"]),
      );
      await Promise.all(PODS.map((pod) => loginAt(ns, pod, name, "secret")));
    }
  });

  test.sequential(
    "a primary that loses its volume gets a hand-made principal back from a replica",
    async () => {
      await kadminLocal(server, "addprinc -pw by-hand bob");
      await eventually(() => Promise.all(PODS.map((pod) => loginAt(ns, pod, "bob", "by-hand"))));
      await replacePod(ns, "three-0", "data-three-0");
      await waitReady(server);
      await loginAt(ns, "three-0", "bob", "by-hand");
    },
  );

  test.sequential("scaling to one removes the replicas, their volumes and their principals", async () => {
    expect((await changeServer(ns, "three", { replicas: 1 })).status.replicas).toBe(1);
    await eventually(async () => {
      const kinds = ["StatefulSet", "PersistentVolumeClaim", "PodDisruptionBudget"];
      const left = await Promise.all(kinds.map((kind) => ns.list(kind, "app.kubernetes.io/instance=three")));
      expect(left.flat().map(({ metadata }) => metadata.name)).toEqual(["three", "data-three-0"]);
    });
    expect(await kadminLocal(server, "listprincs")).not.toContain("three-replica");
  });
});

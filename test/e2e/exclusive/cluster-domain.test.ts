import { expect, test } from "vitest";
import { runOperator } from "../support/host-operator.ts";
import { secretText } from "../support/manifests.ts";
import { createNamespace } from "../support/namespace.ts";
import { stopInstalledOperator } from "../support/operator.ts";
import { createRealm, inKdc } from "../support/realm.ts";

test("--cluster-domain names the principals of hosts, and the KDC in krb5.conf", async () => {
  const [ns] = await Promise.all([createNamespace("domain"), stopInstalledOperator()]);
  await runOperator(ns, "--cluster-domain=cluster.test");
  const hosts = {
    services: [{ name: "web" }],
    statefulSets: [{ name: "web", minReplicas: 1, serviceName: "peers" }],
  };
  const { keytab } = await createRealm(ns, "krb", {}, [{ name: "HTTP", hosts }]);
  const domain = `${ns.name}.svc.cluster.test`;
  expect((await ns.get("KrbServer", "krb")).status.address).toBe(`krb.${domain}`);
  expect(secretText(keytab, "krb5.conf")).toContain(`kdc = krb.${domain}`);

  // The cluster's DNS does not serve this domain, so the logins happen in the KDC's own pod.
  const login = 'base64 -d <<<"$1" >/tmp/keytab && kinit -V -c MEMORY:test -k -t /tmp/keytab "$2" 2>&1';
  for (const host of ["web", "web-0.peers"]) {
    const output = await inKdc(ns, "krb-0", login, keytab.data["krb5.keytab"], `HTTP/${host}.${domain}`);
    expect(output).toContain("Authenticated");
  }
});

import { expect, test } from "vitest";
import { eventually } from "../support/eventually.ts";
import { createJavaClient, JAVA_LOGIN } from "../support/java-client.ts";
import { secretText } from "../support/manifests.ts";
import { createNamespace } from "../support/namespace.ts";
import { changeServer, createRealm } from "../support/realm.ts";

test("one krb5.conf serves kinit, kinit -R and Java under any ticket limits", async () => {
  const ns = await createNamespace("limits");
  const host = `kdc.${ns.name}.svc.cluster.local`;
  const [client, { keytab }] = await Promise.all([
    createJavaClient(ns),
    createRealm(ns, "kdc", {}, ["alice", `HTTP/${host}`]),
  ]);
  const limits = [
    ["24h", "7d"],
    ["10m", "10m"],
    ["30d", "1h"],
    ["400d", "800d"],
    ["10h", "0s"],
  ];
  for (const [maxLifetime, maxRenewableLifetime] of limits) {
    const { status } = await changeServer(ns, "kdc", { tickets: { maxLifetime, maxRenewableLifetime } });
    await eventually(() => client.login(keytab, "alice"));
    if (maxLifetime === "30d") {
      expect(status.warnings).toEqual([expect.stringContaining("a renewal shortens a ticket")]);
      const hoursLeft = `read -r _ _ day time _ < <(LC_ALL=C klist | grep krbtgt)
        echo $((($(date -d "$day $time" +%s) - EPOCHSECONDS + 1800) / 3600))`;
      const script = `kinit -k -t krb5.keytab alice; ${hoursLeft}; kinit -R; ${hoursLeft}`;
      expect(await client.run(script, { secret: keytab })).toBe("720\n1\n");
    }
    const renew = maxRenewableLifetime === "0s" ? "" : "kinit -R;";
    await client.run(
      `kinit -k -t krb5.keytab alice; kvno -S HTTP ${host}; ${renew} ${JAVA_LOGIN} alice HTTP@${host}`,
      { secret: keytab },
    );
  }
  expect((await ns.get("ConfigMap", "kdc-krb5")).data["krb5.conf"]).toBe(secretText(keytab, "krb5.conf"));
});

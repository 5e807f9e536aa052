import { equal } from "node:assert";
import { eventually } from "../../e2e/support/eventually.ts";
import { secretData } from "../../e2e/support/manifests.ts";
import { createNamespace, type Namespace } from "../../e2e/support/namespace.ts";
import { createRealm, inKdc } from "../../e2e/support/realm.ts";
import type { Size } from "../sizes.ts";
import { removeNamespaces } from "../stage.ts";
import { startDefaultKdc } from "./default-kdc.ts";
import { startDriver, targetOf } from "./driver-pod.ts";

const [CLIENT, SERVICE] = ["alice", "HTTP/web"];

async function startKrbServer(ns: Namespace) {
  const list = [{ name: CLIENT, keytab: "client.keytab" }, SERVICE];
  const { keytab } = await createRealm(ns, "krb", { deletionPolicy: "Delete" }, list);
  return {
    target: await targetOf(ns, "krb-0", secretData(keytab)["client.keytab"]),
    issued: async (type: string) =>
      Number(
        new RegExp(`${type}/success=(\\d+)`).exec(await inKdc(ns, "krb-0", "cat /tmp/request-counts"))?.[1] ??
          0,
      ),
  };
}

/** A KrbServer with its defaults and a KDC with MIT's, each under the same requests while the other is idle. */
export async function measureLogins(size: Size) {
  const ns = await createNamespace("bench");
  const [drive, kdc, defaultKdc] = await Promise.all([
    startDriver(ns),
    startKrbServer(ns),
    startDefaultKdc(ns, CLIENT, SERVICE),
  ]);
  const figures: Record<string, number> = {};
  const expected = { AS: 0, TGS: 0 };
  // The first round of logins is a warm-up, during which the cluster finishes with the new pods.
  for (const work of ["logins", "logins", "tickets", "storm"] as const) {
    const count = work === "storm" ? size.storm : size.kdcRequests;
    const type = work === "tickets" ? "TGS" : "AS";
    expected[type] += count;
    for (const [name, { target, issued }] of Object.entries({ kdc, defaultKdc })) {
      const result = await drive({ ...target, service: SERVICE, work, count });
      for (const [figure, value] of Object.entries(result)) figures[`${name}.${work}.${figure}`] = value;
      // A reply from the lookaside cache is not logged as an issued ticket.
      if (work !== "storm")
        await eventually(async () =>
          equal(await issued(type), expected[type], `${work} in the log of ${name}`),
        );
    }
  }
  await ns.removeAndWait("KrbServer", "krb");
  await removeNamespaces([ns]);
  return figures;
}

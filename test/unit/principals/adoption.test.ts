import { randomBytes } from "node:crypto";
import { Redacted } from "effect";
import { expect, test } from "vitest";
import { encodeKeytab } from "../../../src/kerberos/keytab.ts";
import { GROUP, secret } from "../../e2e/support/manifests.ts";
import { startWorkbench } from "../support/workbench.ts";

test.for(["one object", "two objects"])(
  "of two Secrets that %s adopt, the higher version wins",
  async (how) => {
    const { ns, client, kdc } = await startWorkbench();
    const keyAt = (version: number) => ({ version, type: 18, value: Redacted.make(randomBytes(32)) });
    const keys = { low: keyAt(2), high: keyAt(5), lowest: keyAt(1) };
    for (const [name, key] of Object.entries(keys)) {
      const keytab = encodeKeytab([{ realm: "EXAMPLE.COM", name: "svc", key }]);
      await ns.apply(
        secret(name, { "krb5.keytab": keytab }, { annotations: { [`${GROUP}/adopt`]: "true" } }),
      );
    }
    const entries = Object.keys(keys).map((name) => ({ name: "svc", secret: { name } }));
    if (how === "one object") await ns.publish("app", entries);
    else for (const entry of entries) await ns.publish(entry.secret.name, [entry]);

    expect(kdc.logsIn("svc", [keys.high])).toBe(true);
    for (const name of Object.keys(keys)) client.login(ns.get("Secret", name), "svc");
  },
);

import { Redacted } from "effect";
import { expect } from "vitest";
import { KeytabSecret } from "../../../src/controllers/principals/secrets/keytab-secret.ts";
import { withItems } from "../../../src/controllers/principals/secrets/render.ts";
import { readDump } from "../../../src/kerberos/dump.ts";
import { encodeKeytab } from "../../../src/kerberos/keytab.ts";
import { randomKey } from "../../unit/kerberos/random-key.ts";
import type { Manifest } from "../support/api.ts";
import { backUp, openBackup } from "../support/backup.ts";
import { secretText } from "../support/manifests.ts";
import type { FullRealm } from "./realm.ts";

const hexKeysOf = ({ keys }): string[] =>
  keys.map(({ value }) => Redacted.value<Buffer>(value).toString("hex"));

/** Takes what a leak would give: a backup, which has the realm Secret, the admin's password, and tickets. */
export async function leakFrom({ ns, client, app }: FullRealm) {
  const file = await backUp(ns);
  const backup = await openBackup(file);
  const admin = secretText(await ns.get("Secret", "krb-admin"), "krb5_pass");
  const cache = async (script: string, stdin = "") =>
    Buffer.from(
      await client.run(`${script} >/dev/null && base64 -w0 ccache`, { secret: app, stdin }),
      "base64",
    );
  const login = await cache("kinit -k -t krb5.keytab app");
  const adminTicket = await cache("kinit -S kadmin/admin admin/admin", `${admin}\n`);
  const keytab = encodeKeytab(
    [...backup.principals.values()].flatMap(({ name, keys }) =>
      keys.map((key) => ({ realm: backup.realm, name, key })),
    ),
  );
  const succeeds = async (script: string, files: Record<string, Buffer>, ...args: string[]) =>
    (await client.attempt(script, { secret: app, files, args })).code === 0;

  return {
    file,
    /** What of it works now. */
    async uses() {
      const names = [...backup.principals.keys()].filter((name) => !name.includes("@"));
      const logins = await client.run(
        'for name; do kinit -k -t all "$name" 2>/dev/null && echo "$name"; done; true',
        {
          secret: app,
          files: { all: keytab },
          args: names,
        },
      );
      return {
        logins: logins.split("\n").filter(Boolean).sort(),
        ticket: await succeeds("kvno HTTP/web", { ccache: login }),
        adminTicket: await succeeds("kadmin -p admin/admin -c ccache getprinc app", { ccache: adminTicket }),
      };
    },
    /** The principals that still have one of its keys, of any version. The old realm Secret must not open them. */
    async keysInUse() {
      const now = await openBackup(await backUp(ns));
      expect(readDump(backup.keys, now.dump)).toMatchObject({ left: "is not under this realm's master key" });
      const leaked = new Set([...backup.principals.values()].flatMap(hexKeysOf));
      return [...now.principals.values()]
        .filter((one) => hexKeysOf(one).some((key) => leaked.has(key)))
        .map(({ name }) => name)
        .sort();
    },
    /** A copy of a keytab Secret that it could sign, with a later key of the forger's choice for each principal. */
    forge(stored: Manifest, name = stored.metadata.name): Manifest {
      const { record } = new KeytabSecret(stored as any).verify(backup.keys)!;
      const items = record.principals.map((one) => ({
        recorded: { ...one, version: 500, type: 18, life: { ...one.life, claimedAt: Date.now() + 3600_000 } },
        keys: [randomKey(18, 500)],
      }));
      const { labels, annotations, namespace } = stored.metadata;
      const blank = { ...stored, metadata: { name, namespace, labels, annotations } };
      return withItems(blank, backup.keys, { ...record, secret: name }, items) as Manifest;
    },
  };
}

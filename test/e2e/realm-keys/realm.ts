import { randomUUID } from "node:crypto";
import { expect } from "vitest";
import { eventually } from "../support/eventually.ts";
import { GROUP, secret, secretText } from "../support/manifests.ts";
import type { Namespace } from "../support/namespace.ts";
import { loginAt, servingOf } from "../support/replicas.ts";
import { annotate, waitRotation } from "../support/rotation.ts";
import { createWorkbench } from "../support/workbench.ts";

export const KRBTGT = "krbtgt/EXAMPLE.COM";
export const PASSWORDS = { static: "a static password", alice: "what alice chose", manual: "set by hand" };
export const OBJECTS = ["app", "passwords", "paused", "retained"];

const published = { secret: { type: "KeytabAndPassword" } };

/** A server `krb` with a principal of every kind. Alice has changed her first password, and Bob has not. */
export async function createFullRealm(where: string | Namespace, spec: object = {}) {
  const bench = await createWorkbench(where, spec);
  const { ns, client, kadmin } = bench;
  const [app, passwords] = await Promise.all([
    bench.publish("app", ["app", "HTTP/web"]),
    bench.publish("passwords", [
      { name: "generated", ...published },
      { name: "static", password: { type: "static", value: PASSWORDS.static }, ...published },
      { name: "alice", password: { type: "initial" } },
      { name: "bob", password: { type: "initial" } },
    ]),
    bench.publish("paused", [{ name: "paused", ...published }]),
    bench.publish("retained", ["retained"], { deletionPolicy: "Retain" }),
    bench.publish("revoked", ["revoked"]),
    kadmin(`addprinc -pw "${PASSWORDS.manual}" manual`),
  ]);
  const stdin = `${secretText(passwords, "alice")}\n${PASSWORDS.alice}\n${PASSWORDS.alice}\n`;
  await Promise.all([
    client.run("kpasswd alice", { secret: app, stdin }),
    ns.patch("Principals", "paused", { spec: { suspend: true } }),
    ns.removeAndWait("Principals", "retained"),
    ns.removeAndWait("Principals", "revoked"),
  ]);
  for (const pod of await servingOf(ns, "krb"))
    await eventually(() => loginAt(ns, pod, "alice", PASSWORDS.alice));

  const secrets = async () =>
    Object.fromEntries(
      await Promise.all(OBJECTS.map(async (name) => [name, await ns.get("Secret", name)] as const)),
    );
  return {
    ...bench,
    app,
    secrets,
    /** The data of every keytab Secret. */
    contents: async () => Object.values(await secrets()).map(({ data }) => data),
    /** Logs in with all that is published now. */
    async expectLogins() {
      const now = await secrets();
      const admin = secretText(await ns.get("Secret", "krb-admin"), "krb5_pass");
      const byPassword = (name: string, object: string) =>
        client.loginByPassword(app, name, secretText(now[object], name));
      await Promise.all([
        ...["app", "paused", "retained"].map((name) => client.login(now[name], name)),
        ...["generated", "static"].map((name) => client.login(now.passwords, name)),
        ...["generated", "static", "bob"].map((name) => byPassword(name, "passwords")),
        byPassword("paused", "paused"),
        client.loginByPassword(app, "admin/admin", admin),
      ]);
    },
    /** Logs in with what only the database has. */
    expectOwnPasswords: () =>
      Promise.all(["alice", "manual"].map((name) => client.loginByPassword(app, name, PASSWORDS[name]))),
    /** Asks for a rotation or a rekey of the realm, and waits until it is done. */
    async request(kind: "rotate" | "rekey") {
      const text = randomUUID();
      const handled = kind === "rotate" ? { lastHandledRotate: text } : { lastHandledRekey: text };
      return (await waitRotation(await annotate(bench.server, kind, text), { phase: "Idle", ...handled }))
        .status.rotation;
    },
  };
}

export type FullRealm = Awaited<ReturnType<typeof createFullRealm>>;

/** The spec of a trust with OTHER.EXAMPLE, whose password is in the Secret that `trustSecret` gives. */
export const TRUSTS = [
  {
    realm: "OTHER.EXAMPLE",
    kdcs: ["kdc.other.example"],
    passwordSecretRef: { name: "trust", key: "password" },
  },
];
export const trustSecret = (password: string) => secret("trust", { password });

export const recordOf = (stored): string => stored.metadata.annotations[`${GROUP}/record`];

/** The versions that `kdb5_util list_mkeys` shows. */
export function masterVersions(text: string): number[] {
  expect(text).toContain("Master keys for Principal");
  return [...text.matchAll(/^KVNO: (\d+)/gm)].map(([, version]) => Number(version));
}

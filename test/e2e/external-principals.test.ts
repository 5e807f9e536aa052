import { beforeAll, describe, expect, test } from "vitest";
import type { Manifest } from "./support/api.ts";
import { type Client, createClient } from "./support/client.ts";
import { waitWarning, warningsOf } from "./support/events.ts";
import { eventually } from "./support/eventually.ts";
import type { Site } from "./support/external-kdc.ts";
import { principals, secretText } from "./support/manifests.ts";
import { startMitSite } from "./support/mit-site.ts";
import { createNamespace, type Namespace } from "./support/namespace.ts";
import { ticketIn } from "./support/people.ts";
import {
  annotate,
  finishRotation,
  patch,
  secretOf,
  stageRotation,
  waitRotation,
} from "./support/rotation.ts";
import { startSamba } from "./support/samba.ts";
import { waitReady, waitReason, waitStatus } from "./support/status.ts";

const REVOKED = /revoked|expired/;

describe.for([
  ["an MIT KDC that someone else runs", startMitSite],
  ["Active Directory", startSamba],
] as const)("a tenant of %s", ([, start]) => {
  let site: Site;
  let server: Manifest;
  let team: Namespace;
  let client: Client;

  const addServer = async (name: string, spec: object) =>
    waitReady(
      await site.namespace.apply({
        kind: "ExternalKdc",
        metadata: { name },
        spec: { ...site.spec, ...spec },
      }),
    );
  const refOf = ({ metadata: { name, namespace } }: Manifest) => ({ kind: "ExternalKdc", name, namespace });
  const ask = (name: string, list: Array<string | object>, spec: object = {}) =>
    team.apply(principals(name, refOf(server), list, spec));
  const publish = async (...given: Parameters<typeof ask>) => secretOf(await waitReady(await ask(...given)));
  const logsIn = async (secret: Manifest, name: string, keytab?: string) =>
    expect(await client.login(secret, name, keytab)).toContain(`${name}@${site.realm}`);

  beforeAll(async () => {
    [site, team] = await Promise.all([start(), createNamespace("guest")]);
    for (const secret of site.secrets) await site.namespace.apply(secret);
    const grants = [{ namespaces: [team.name], principals: ["app-*", "HTTP/*"], allowDelegation: true }];
    [server, client] = await Promise.all([addServer("corp", { grants }), createClient(team)]);
  });

  test.concurrent(
    "gets keytabs for its hosts, whose tickets they open, and only names that are granted",
    async () => {
      const service = `HTTP/web.${team.name}.svc.cluster.local`;
      const object = await ask("hosts", [
        "app-user",
        { name: "HTTP", hosts: { services: [{ name: "web" }] } },
        "ungranted",
      ]);
      const { status } = await waitReason(object, "NotGranted");
      expect(status).toMatchObject({ problems: [{ name: "ungranted" }], serverKind: "ExternalKdc" });
      const secret = await secretOf(object);
      await logsIn(secret, service);
      const script = 'kinit -k -t krb5.keytab app-user && kvno -k krb5.keytab "$1"';
      expect(await client.run(script, { secret, args: [service] })).toContain("keytab entry valid");
      expect(await site.entry("ungranted")).toBeUndefined();
    },
  );

  test.concurrent("logs in with static and published passwords, and hears the policy's refusal", async () => {
    const typed = 'Pässword "one" $(1); \\';
    const list = (value: string) => [
      { name: "app-static", password: { value } },
      { name: "app-published", secret: { type: "KeytabAndPassword" } },
    ];
    const secret = await publish("passwords", list(typed));
    await client.loginByPassword(secret, "app-static", typed);
    await client.loginByPassword(secret, "app-published", secretText(secret, "app-published"));

    const refused = await waitReason(await ask("passwords", list("abc")), "KdcRefused");
    expect(refused.status.error).toMatch(/short/i);
    expect((await secretOf(refused)).data).toEqual(secret.data);
    await logsIn(secret, "app-static");
    await logsIn(await publish("passwords", list("Another-password-2")), "app-static");
  });

  test.concurrent("shares a principal through a rotation, a deleted Secret and a rekey", async () => {
    const name = "HTTP/shared.example.com";
    const first = await publish("one", [name, "app-caller"], { rotation: { propagationDelay: "0s" } });
    const object = await waitReady(await ask("two", [name]));
    const ticket = await client.run('kinit -k -t krb5.keytab app-caller && kvno -q "$1" && base64 ccache', {
      secret: first,
      args: [name],
    });
    const accepts = (secret: Manifest) =>
      client.run('kvno --cached-only -k krb5.keytab "$1"', {
        secret,
        files: { ccache: Buffer.from(ticket, "base64") },
        args: [name],
      });

    const staged = await secretOf(await stageRotation(object));
    await logsIn(staged, name);
    await finishRotation(object);
    const rotated = await secretOf(object);
    expect((await site.entry(name))!.version).toBe(site.kind === "mit" ? 3 : 2);
    await logsIn(rotated, name);
    expect(await accepts(rotated), "a ticket from before the rotation").toContain("keytab entry valid");

    await team.removeAndWait("Secret", "two");
    expect((await eventually(() => secretOf(object))).data).toEqual(rotated.data);

    await waitRotation(await annotate(object, "rekey", "leak"), { lastHandledRekey: "leak" });
    await expect(client.login(rotated, name)).rejects.toThrow(/Preauthentication failed/);
    await eventually(async () => expect((await team.get("Secret", "one")).data).not.toEqual(first.data));
    await logsIn(await secretOf(object), name);
  });

  test.concurrent("has a removed entry revoked, and gets it back with the same keys", async () => {
    const name = "HTTP/revoked.example.com";
    const secret = await publish("revoked", ["app-stays", name]);
    await publish("revoked", ["app-stays"]);
    await expect(client.login(secret, name)).rejects.toThrow(REVOKED);
    await expect(
      client.run('kinit -k -t krb5.keytab app-stays && kvno "$1"', { secret, args: [name] }),
    ).rejects.toThrow(/kvno: /);
    expect((await publish("revoked", ["app-stays", name])).data).toEqual(secret.data);
    await logsIn(secret, name);
  });

  test.concurrent(
    "gets a principal back that was deleted, disabled or given a password by hand",
    async () => {
      const names = ["app-deleted", "app-disabled", "app-reset"];
      const secret = await publish("edited", names);
      await site.remove("app-deleted");
      await site.disable("app-disabled");
      await site.setPassword("app-reset", "Set-by-hand-123");
      const object = await team.get("Principals", "edited");
      for (const pattern of [
        /app-deleted was missing/,
        /app-disabled was disabled/,
        /app-reset had its keys changed/,
      ])
        await waitWarning(object, "HandEditUndone", pattern);
      for (const name of ["app-deleted", "app-disabled"]) await logsIn(secret, name);
      await eventually(async () => expect((await secretOf(object)).data).not.toEqual(secret.data));
      await logsIn(await secretOf(object), "app-reset");
    },
  );

  test.concurrent("sets an expiry and limits on tickets, or hears that this KDC cannot", async () => {
    const name = "HTTP/limited.example.com";
    const ticketOf = async (secret: Manifest) =>
      ticketIn(
        await client.run('kinit -f -r 1d -k -t krb5.keytab "$1" && kvno -q "$1" && klist -f', {
          secret,
          args: [name],
        }),
      );
    const common = { name, expires: "2099-01-01", tickets: { forwardable: false } };
    const secret = await publish("limited", [common]);
    expect((await ticketOf(secret)).flags).not.toMatch(/[FO]/);

    for (const more of [
      { tickets: { maxLifetime: "1h", maxRenewableLifetime: "2h" } },
      { okAsDelegate: true },
    ]) {
      const object = await ask("limited", [{ ...common, ...more }]);
      await (site.kind === "mit" ? waitReady(object) : waitReason(object, "Unsupported"));
      const { life, renewable, flags } = await ticketOf(secret);
      const applied = more.tickets
        ? life! <= 3600 && renewable! <= 7200
        : life! > 3600 && flags.includes("O");
      expect(applied).toBe(site.kind === "mit");
    }

    await publish("limited", [{ name, expires: "2020-01-01" }]);
    await expect(client.login(secret, name)).rejects.toThrow(REVOKED);
    expect((await publish("limited", [name])).data).toEqual(secret.data);
    expect((await ticketOf(secret)).flags).toMatch(/^[^O]*F[^O]*$/);
    expect(await warningsOf(await team.get("Principals", "limited"), "HandEditUndone")).toEqual([]);
  });

  test.concurrent("cannot take what the site or another cluster made, and neither is touched", async () => {
    await site.add("app-theirs", "Made-by-hand-123");
    const other = await addServer("other", { purgeAfter: "0s" });
    const ours = await publish("ours", ["app-ours"]);
    const entries = () => Promise.all(["app-theirs", "app-ours"].map(site.entry));
    const before = await entries();

    const rival = await site.namespace.apply(
      principals("rival", refOf(other), ["app-theirs", "app-ours", "app-rival"]),
    );
    await waitStatus(rival, ({ status }) =>
      expect(status.problems).toMatchObject(Array(2).fill({ reason: "PrincipalTaken" })),
    );
    expect(await site.entry("app-rival")).toMatchObject({ enabled: true });
    await site.namespace.removeAndWait("Principals", "rival");
    await eventually(async () => expect(await site.entry("app-rival"), "its own is purged").toBeUndefined());

    expect(await entries()).toEqual(before);
    await logsIn(ours, "app-ours");
    await client.loginByPassword(ours, "app-theirs", "Made-by-hand-123");
  });

  test("loses its logins to deny, and to a withdrawn grant", async () => {
    const secret = await publish("cut", ["app-denied", "app-ungranted"]);
    const object = await team.get("Principals", "cut");
    const disabled = (name: string) =>
      eventually(async () => expect((await site.entry(name))!.enabled).toBe(false));
    await patch(server, { spec: { deny: [site.kind === "mit" ? "app-denied" : "APP-Denied"] } });
    await Promise.all([waitReason(object, "Denied"), disabled("app-denied")]);
    await logsIn(secret, "app-ungranted");

    await patch(server, { spec: { deny: null, grants: null } });
    await Promise.all([waitReason(object, "NotGranted"), disabled("app-ungranted")]);
    for (const name of ["app-denied", "app-ungranted"])
      await expect(client.login(secret, name)).rejects.toThrow(REVOKED);
  });
});

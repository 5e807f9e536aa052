import { Redacted } from "effect";
import { describe, expect, test } from "vitest";
import { realmPrincipals } from "../../../src/backends/managed/system-principals.ts";
import { switchedPrincipals } from "../../../src/backends/managed/system-switch.ts";
import { KeytabSecret } from "../../../src/controllers/principals/secrets/keytab-secret.ts";
import { withItems } from "../../../src/controllers/principals/secrets/render.ts";
import { dependentsOf } from "../../../src/controllers/server/rotation/dependents.ts";
import { exposedIn } from "../../../src/controllers/server/rotation/exposed.ts";
import { sameKey } from "../../../src/kerberos/keys.ts";
import { keysOf } from "../../../src/kerberos/realm-keys.ts";
import { stateOf, toPrincipal } from "../../../src/lifecycle/state.ts";
import { Claims } from "../../../src/realm/claims.ts";
import { GROUP, principals, secretText } from "../../e2e/support/manifests.ts";
import { randomKey } from "../kerberos/random-key.ts";
import { rotated, withoutOlder } from "../support/generations.ts";
import { startRealm } from "../support/operator.ts";

const published = { secret: { type: "KeytabAndPassword" } };
const fixed = (name: string, value = "a password") => ({
  name,
  password: { type: "static", value },
  ...published,
});
const EVERY_KIND = [
  "random",
  { name: "generated", ...published },
  fixed("static"),
  { name: "person", password: { type: "initial" } },
];

async function start(list: Array<string | object> = EVERY_KIND, spec: object = {}) {
  const operator = await startRealm({ tickets: { maxLifetime: "1m" } });
  const { cluster, kdc, server, registry } = operator;
  const ask = (entries = list, more = spec) =>
    operator.apply("auth", principals("app", "krb", entries, more));
  await ask();
  const secret = () => cluster.get("Secret", "auth/app");
  return {
    ...operator,
    ask,
    secret,
    password: (name: string) => secretText(secret(), name),
    keys: () =>
      [...kdc.entries.values()].map(({ name, keys }) => [
        name,
        keys.map(({ version, value }) => [version, Redacted.value(value)]),
      ]),
    versions: (name: string) => kdc.entries.get(name)!.keys.map(({ version }) => version),
    dependents: async () =>
      dependentsOf(await operator.run(Claims), registry.handleOf(server.key)!).flatMap((one) => [
        ...one.principals,
        ...one.secrets,
      ]),
    exposed: () =>
      exposedIn(kdc.entries.values(), stateOf, { generation: 2, lockedOutAt: 0 })?.principals.map(
        ({ name }) => name,
      ) ?? [],
    /** Changes a principal's stored state, as an administrator can. */
    editState(name: string, keyState: object, more: object = {}) {
      const principal = { ...kdc.entries.get(name)!, ...more };
      const state = stateOf(principal)!;
      kdc.edit(
        name,
        toPrincipal({ principal, state: { ...state, keyState: { ...state.keyState, ...keyState } } }),
      );
    },
  };
}

describe("after a rotation of the realm", () => {
  test.for(["served", "suspended", "retained"])(
    "a %s object keeps all, and soon needs no older seed",
    async (state) => {
      const realm = await start(EVERY_KIND, { deletionPolicy: "Retain" });
      const { server, kdc } = realm;
      kdc.setPassword("person", "their own");
      await realm.advance("1 minute");
      if (state === "suspended") await realm.ask(EVERY_KIND, { suspend: true });
      if (state === "retained") await realm.remove("Principals", "auth/app");
      const before = { data: realm.secret().data, keys: realm.keys() };

      const second = rotated(server.first);
      await server.setGenerations(second);
      expect(await realm.dependents()).toEqual([]);
      await server.setGenerations(withoutOlder(second));
      await realm.ask();
      expect({ data: realm.secret().data, keys: realm.keys() }).toEqual(before);

      await realm.remove("Secret", "auth/app");
      expect(realm.secret().data).toEqual(before.data);
      kdc.entries.clear();
      await server.reconnect();
      expect(realm.secret().data).toEqual({
        ...before.data,
        person: expect.not.stringContaining(before.data.person),
      });
      for (const name of ["generated", "static", "person"])
        expect(kdc.logsInByPassword(name, realm.password(name))).toBe(true);
    },
  );

  test("a revoked principal comes back with its keys and its password, or with a new one if that has changed", async () => {
    const list = [{ name: "generated", ...published }, fixed("same"), fixed("changed")];
    const realm = await start(list);
    const password = realm.password("generated");
    await realm.ask(["other"]);
    const second = rotated(realm.server.first);
    await realm.server.setGenerations(second);
    await realm.server.setGenerations(withoutOlder(second));
    await realm.ask([...list.slice(0, 2), fixed("changed", "another")]);
    expect(["generated", "same", "changed"].map(realm.versions)).toEqual([[1], [1], [2, 1]]);
    expect(realm.password("generated")).toBe(password);
  });

  test("a staged key and a transit key keep their seed until they are gone", async () => {
    const rotation = (propagationDelay: string) => ({ rotation: { strategy: "KeepType", propagationDelay } });
    const realm = await start(["app"], rotation("1h"));
    await realm.annotate("auth/app", "rotate", "now");
    const [staged] = realm.keytab("auth/app", "app");
    await realm.server.setGenerations(rotated(realm.server.first));
    expect(sameKey(realm.keytab("auth/app", "app")[0], staged)).toBe(true);
    await realm.ask(["app"], rotation("0s"));
    expect(realm.keytab("auth/app", "app").some((key) => sameKey(key, staged))).toBe(true);
    expect(await realm.dependents()).toEqual(["app", "auth/app"]);
    await realm.advance("2 minutes");
    expect([await realm.dependents(), realm.versions("app"), realm.logsIn("auth/app", "app")]).toEqual([
      [],
      [2],
      true,
    ]);
  });

  test("a staged key whose seed was dropped is staged again, and gets its whole delay", async () => {
    const realm = await start(["app"], { rotation: { propagationDelay: "1h" } });
    await realm.annotate("auth/app", "rotate", "now");
    const second = rotated(realm.server.first);
    await realm.server.setGenerations(second);
    await realm.advance("59 minutes");
    await realm.server.setGenerations(withoutOlder(second));
    await realm.advance("2 minutes");
    expect([realm.versions("app"), realm.logsIn("auth/app", "app")]).toEqual([[1], true]);
    await realm.advance("1 hour");
    expect(realm.versions("app")[0]).toBe(2);
  });

  test("the record of 1,000 published passwords still fits into a Secret's annotations", async () => {
    const realm = await start(
      Array.from({ length: 1000 }, (_, at) => ({ name: `user-${at}`, ...published })),
    );
    await realm.server.setGenerations(rotated(realm.server.first));
    expect(await realm.dependents()).toEqual([]);
    expect(realm.secret().metadata.annotations[`${GROUP}/record`].length).toBeLessThan(200 * 1024);
  });
});

describe("after a rekey of the realm", () => {
  test.for(["served", "suspended", "retained"])(
    "a %s object has new keys, but for a static password",
    async (state) => {
      const realm = await start(EVERY_KIND, { deletionPolicy: "Retain" });
      const { kdc } = realm;
      const old = Object.fromEntries(["generated", "person"].map((name) => [name, realm.password(name)]));
      if (state === "suspended") await realm.ask(EVERY_KIND, { suspend: true });
      if (state === "retained") await realm.remove("Principals", "auth/app");

      await realm.server.setGenerations(rotated(realm.server.first, true));
      expect(["random", "generated", "static", "person"].map(realm.versions)).toEqual([[2], [2], [1], [2]]);
      expect(realm.logsIn("auth/app", "random")).toBe(true);
      for (const name of ["generated", "static", "person"])
        expect(kdc.logsInByPassword(name, realm.password(name))).toBe(true);
      for (const name in old) expect(kdc.logsInByPassword(name, old[name])).toBe(false);
      expect(await realm.dependents()).toEqual([]);
    },
  );

  test("a person keeps the password that they chose, and a refill does not bring the leaked first one back", async () => {
    const realm = await start();
    const { kdc, server } = realm;
    const first = realm.password("person");
    kdc.setPassword("person", "their own");
    await server.setGenerations(rotated(server.first, true));
    expect(kdc.logsInByPassword("person", "their own")).toBe(true);
    // `check` takes a higher version in the KDC to mean that the owner has changed the Secret's password.
    const recorded = () => new KeytabSecret(realm.secret()).copyOf(server.realm().keys, "person")!.version;
    expect([recorded(), realm.versions("person")]).toEqual([1, [2]]);
    await realm.remove("Secret", "auth/app");
    expect(recorded()).toBe(1);
    kdc.entries.clear();
    await server.reconnect();
    expect([first, realm.password("person")].map((one) => kdc.logsInByPassword("person", one))).toEqual([
      false,
      true,
    ]);
  });

  test.for(["before the rekey", "after it", "with the volume"])(
    "a static key that is lost %s comes back as leaked",
    async (when) => {
      const realm = await start([fixed("static")]);
      const { kdc, server } = realm;
      if (when === "before the rekey") kdc.setPassword("static", "set by hand");
      if (when === "with the volume") kdc.entries.clear();
      await server.setGenerations(rotated(server.first, true));
      if (when === "after it") kdc.setPassword("static", "set by hand");
      await realm.advance("1 minute");
      expect(kdc.logsInByPassword("static", "a password")).toBe(true);
      expect(realm.exposed()).toEqual(["static"]);
      await realm.ask([fixed("static", "another")]);
      expect(realm.exposed()).toEqual([]);
    },
  );

  test("a principal whose state was deleted does not keep its key", async () => {
    const realm = await start(["app", fixed("static")]);
    for (const name of ["app", "static"])
      realm.kdc.edit(name, { attributes: { "krb-operator/namespace": "auth" } });
    await realm.server.setGenerations(rotated(realm.server.first, true));
    expect([realm.versions("app"), realm.logsIn("auth/app", "app"), realm.exposed()]).toEqual([
      [2],
      true,
      ["static"],
    ]);
  });

  test("a denied principal keeps its place in a retained Secret, and gets its new key there afterwards", async () => {
    const realm = await start(["app", "denied", fixed("static")], { deletionPolicy: "Retain" });
    const { server } = realm;
    await realm.remove("Principals", "auth/app");
    await server.setSpec({ deny: ["denied", "static"] });
    await server.setGenerations(rotated(server.first, true));
    expect(await realm.dependents()).toEqual([]);
    await server.setSpec({ deny: [] });
    await realm.advance("1 minute");
    expect(["app", "denied", "static"].map((name) => realm.logsIn("auth/app", name))).toEqual([
      true,
      true,
      true,
    ]);
    expect([realm.versions("denied"), realm.password("static")]).toEqual([[2], "a password"]);
  });

  test("no key that is to be replaced logs in once krbtgt has changed", async () => {
    const realm = await start();
    const { kdc, server } = realm;
    const second = rotated(server.first, true);
    const keys = keysOf("EXAMPLE.COM", second);
    kdc.edit("K/M", { keys: [server.keys.master], attributes: { "krb-operator/generation": "2" } });
    kdc.edit("kadmin/history", { keys: [randomKey(18, 1)] });
    const written = switchedPrincipals(keys, kdc.entries, realmPrincipals(keys));
    expect(written.slice(0, 4).map(({ name }) => name)).toEqual([
      "random",
      "generated",
      "kadmin/history",
      "krbtgt/EXAMPLE.COM",
    ]);
    for (const principal of written) kdc.edit(principal.name, principal);
    expect([realm.logsIn("auth/app", "random"), kdc.entries.get("kadmin/history")!.enabled]).toEqual([
      false,
      false,
    ]);
    await server.setGenerations(second);
    expect([realm.versions("random"), realm.logsIn("auth/app", "random")]).toEqual([[2], true]);
  });

  test("changing a static password drops its leaked key at once", async () => {
    const realm = await start([fixed("static")]);
    await realm.server.setGenerations(rotated(realm.server.first, true));
    await realm.ask([fixed("static", "another")]);
    expect(realm.versions("static")).toEqual([2]);
  });

  test.for([
    ["a tag that it makes up", { generation: "0123456789abcdef" }, 7],
    ["a static password", { source: "static" }, 7],
    ["an adopted key", { source: "adopted" }, 7],
    ["a person's password", { source: "initial" }, 7],
    ["the last key version", {}, 65_535],
  ] as const)("a state that was forged with %s keeps no key", async ([, keyState, version]) => {
    const realm = await start(["app"]);
    const chosen = randomKey(18, version);
    realm.editState("app", keyState, { keys: [chosen] });
    await realm.server.setGenerations(rotated(realm.server.first, true));
    const { keys } = realm.kdc.entries.get("app")!;
    expect(keys.some((key) => sameKey({ ...key, version }, chosen))).toBe(false);
    expect([keys.length, keys[0].version < 100, realm.logsIn("auth/app", "app")]).toEqual([1, true, true]);
  });

  test.for([false, true])(
    "a record under the old seed sets keys only if that has not leaked (leaked: %s)",
    async (isRekey) => {
      const realm = await start(["app"], { deletionPolicy: "Retain" });
      const { server, kdc } = realm;
      await realm.remove("Principals", "auth/app");
      const stored = realm.secret();
      const { record } = new KeytabSecret(stored).verify(server.keys)!;
      const items = ["app", "made-up"].map((name) => ({
        recorded: { ...record.principals[0], name, version: 9 },
        keys: [randomKey(18, 9)],
      }));
      await server.setGenerations(rotated(server.first, isRekey));
      const { data, metadata } = withItems(stored, server.keys, record, items);
      await realm.apply("auth", {
        kind: "Secret",
        data,
        metadata: { name: "app", labels: metadata.labels, annotations: metadata.annotations },
      });
      await realm.advance("1 minute");
      // After a mere rotation the old seed is still the realm's own, which shows that the forgery is a good one.
      expect([realm.versions("app"), kdc.entries.has("made-up")]).toEqual(
        isRekey ? [[2], false] : [[9], true],
      );
      expect(realm.logsIn("auth/app", "app")).toBe(true);
    },
  );
});

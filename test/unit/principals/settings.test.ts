import { describe, expect, test } from "vitest";
import { NAMESPACE_ATTRIBUTE } from "../../../src/lifecycle/state.ts";
import { principals } from "../../e2e/support/manifests.ts";
import { KDC_KINDS, MemoryExternalKdc } from "../support/memory-external-kdc.ts";
import { RESYNC, startRealm } from "../support/operator.ts";
import { startWorkbench } from "../support/workbench.ts";

const HOUR = 3_600_000;
const STRICT = { name: "app", expires: "2031-01-01", tickets: { forwardable: false } };
const AS_STRICT = { expiresAt: Date.UTC(2031, 0), notForwardable: true };

describe.for(KDC_KINDS)("settings in a %s KDC", (kind) => {
  async function start() {
    const realm = await startRealm({}, kind);
    const ask = (name: string, entry: string | object, spec = {}) =>
      realm.apply("auth", principals(name, realm.server.ref, [entry], spec));
    return { ...realm, ask, settings: () => realm.kdc.entries.get("app")!.settings };
  }

  test("come back with a lost principal whose object is suspended", async () => {
    const { ask, kdc, server, settings, advance } = await start();
    await ask("one", STRICT);
    await ask("one", "app", { suspend: true });
    kdc.entries.clear();
    await server.reconnect();
    await advance(RESYNC);
    expect(settings()).toEqual(AS_STRICT);
  });

  test("are not loosened by a sharer while the strict one is suspended or mistyped", async () => {
    const { ask, settings, remove, reason } = await start();
    await ask("one", STRICT);
    await ask("one", STRICT, { suspend: true });
    await ask("two", { name: "app", expires: "2032-01-01T01:00:00+01:00" });
    expect(settings()).toEqual(AS_STRICT);
    await ask("one", { name: "app", expires: "2031-13-01" });
    expect([reason("auth/one"), settings()]).toEqual(["InvalidSpec", AS_STRICT]);
    await remove("Principals", "auth/one");
    expect(settings()).toEqual({ expiresAt: Date.UTC(2032, 0) });
  });

  test("come back from the Secret of a retained principal whose database went back in time", async () => {
    const { ask, kdc, server, settings, advance, remove } = await start();
    await ask("one", "app");
    const older = kdc.entries.get("app")!;
    await ask("one", STRICT, { deletionPolicy: "Retain" });
    await remove("Principals", "auth/one");
    kdc.entries.set("app", older);
    await server.reconnect();
    await advance(RESYNC);
    expect(settings()).toEqual(AS_STRICT);
  });

  test("cannot erase an administrator's by asking for the same, and then for nothing", async () => {
    const { ask, kdc, settings, advance } = await start();
    await ask("one", "app");
    const byHand = { maxLifetime: HOUR, maxRenewableLifetime: 0, notForwardable: true };
    kdc.edit("app", { settings: byHand });
    await advance(RESYNC);
    const limits = kind === "activeDirectory" ? {} : { maxLifetime: "30m", maxRenewableLifetime: "0s" };
    await ask("one", { name: "app", tickets: { ...limits, forwardable: false } });
    expect(settings()).toEqual({ ...byHand, maxLifetime: limits.maxLifetime ? HOUR / 2 : HOUR });
    await ask("one", "app");
    expect(settings()).toEqual(byHand);
  });

  test("cause no write once they are set, and no login once it has expired", async () => {
    const { ask, kdc, advance, status } = await start();
    await ask("one", { name: "app", expires: "2020-01-01", disabled: true });
    await ask("one", { name: "app", expires: "2020-01-01" });
    const writes = kdc.batches.length;
    await advance("5 minutes");
    expect(kdc.batches).toHaveLength(writes);
    expect(status("auth/one").conditions).toMatchObject([
      { status: "True", message: expect.stringContaining("Expired: 1.") },
    ]);
    expect(kdc instanceof MemoryExternalKdc ? kdc.logins : []).toEqual([]);
  });
});

test("a principal that is handed over loses its former owner's settings", async () => {
  const grants = [
    { namespaces: ["alpha"], principals: ["app"], allowDelegation: true },
    { namespaces: ["beta"], principals: ["app"] },
  ];
  const { tenant, kdc, advance } = await startWorkbench({ grants });
  await tenant("alpha").publish("app", [{ name: "app", okAsDelegate: true, tickets: { maxLifetime: "1h" } }]);
  expect(kdc.entries.get("app")!.settings).toEqual({ okAsDelegate: true, maxLifetime: HOUR });
  kdc.edit("app", { attributes: { ...kdc.entries.get("app")!.attributes, [NAMESPACE_ATTRIBUTE]: "beta" } });
  await advance(RESYNC);
  await tenant("beta").publish("app", ["app"]);
  expect(kdc.entries.get("app")!.settings).toEqual({});
});

test("a retained principal loses okAsDelegate with its grant's allowDelegation", async () => {
  const grant = { namespaces: ["alpha"], principals: ["app"] };
  const { tenant, kdc, server } = await startWorkbench({ grants: [{ ...grant, allowDelegation: true }] });
  await tenant("alpha").publish("app", [{ name: "app", okAsDelegate: true }], { deletionPolicy: "Retain" });
  await tenant("alpha").remove("Principals", "app");
  expect(kdc.entries.get("app")).toMatchObject({ enabled: true, settings: { okAsDelegate: true } });
  await server.setSpec({ grants: [grant] });
  expect(kdc.entries.get("app")).toMatchObject({ enabled: true, settings: { okAsDelegate: undefined } });
});

test("a refusal lists a bounded number of the namespace's own patterns, or says that it has none", async () => {
  const many = Array.from({ length: 100 }, (_, at) => `service-${at}/*.{namespace}.svc`);
  const { tenant } = await startWorkbench({ grants: [{ namespaces: ["alpha"], principals: many }] });
  const refusal = async (namespace: string) => (
    await tenant(namespace).ask("app", ["app"]),
    tenant(namespace).expectReason("app", "NotGranted").error
  );
  expect(await refusal("alpha")).toMatch(
    /^.{0,200}may claim service-0\/\*\.alpha\.svc, .{0,1000} and \d\d more\.$/,
  );
  expect(await refusal("beta")).toMatch(/may claim no name there\.$/);
});

import { Effect } from "effect";
import { describe, expect, test } from "vitest";
import { decide, resultIfUnwritten } from "../../../src/lifecycle/decide.ts";
import { NAMESPACE_ATTRIBUTE } from "../../../src/lifecycle/state.ts";
import { Revocations } from "../../../src/realm/revocations.ts";
import { server } from "../server/fixtures.ts";
import { hex, keys, Model, realm } from "./model.ts";

const served = () => {
  const model = new Model();
  model.uids.set("a", "first");
  return model.claim("a/x").pass("a/x");
};

const revoked = () => {
  const model = served();
  model.claims.clear();
  return model.pass("a/x");
};

describe("a change of owner", () => {
  const handOver = (model: Model, attributes: object) => {
    model.kdc = { ...model.kdc!, attributes: { ...attributes, [NAMESPACE_ATTRIBUTE]: "b" } };
    return model.claim("b/y").pass("b/y");
  };

  test.for(["kept", "deleted"])(
    "drops every former key when the state is %s, even if the clock went back",
    (how) => {
      const model = served().claim("a/x", { rotate: "staged" }).pass("a/x");
      model.now -= 500_000;
      handOver(model, how === "kept" ? model.kdc!.attributes : {});
      expect(model.kdc!.keys.map(({ version }) => version)).toEqual([3]);

      const { active } = model;
      model.kdc = undefined;
      model.step();
      expect([model.active, model.state!.namespace]).toEqual([active, "b"]);
    },
  );

  test("waits, in a new namespace, for an object that has read its Secret", () => {
    const model = revoked().claim("a/x");
    model.uids.set("a", "second");
    const { active } = model;
    expect(model.step().change).toBeUndefined();
    model.step("a/x");
    expect(model.kdc).toMatchObject({ enabled: true, keys: [{ version: 2 }] });
    expect(model.active).not.toBe(active);
  });

  test("is not assumed where the namespace's UID cannot be read", () => {
    const model = revoked().claim("a/x");
    const { active } = model;
    model.uids.clear();
    expect(model.pass("a/x").active).toBe(active);
  });
});

test("a garbled state comes back from the Secret with the same password, and is else left alone", () => {
  const model = new Model()
    .claim("a/x", { keySpec: { _tag: "Random", publishesPassword: true } })
    .pass("a/x");
  const { active, state } = model;
  const garble = () => {
    model.kdc = { ...model.kdc!, attributes: { ...model.kdc!.attributes, "krb-operator/state": "{" } };
    return model.step("a/x");
  };
  garble();
  expect([model.active, model.state]).toEqual([active, state]);
  model.secrets.clear();
  expect(garble()).toMatchObject({
    affectsClients: false,
    result: { failure: { reason: "StateUnreadable" } },
  });
});

describe("a disabled principal", () => {
  test("that is denied and still asked for is never purged", () => {
    const model = revoked().claim("a/x");
    const { active } = model;
    model.denied = true;
    model.now += 100 * realm.purgeAfter;
    expect(model.step("a/x").result).toMatchObject({
      publishable: false,
      principal: { enabled: false },
    });
    model.denied = false;
    model.step("a/x");
    expect([model.kdc!.enabled, model.active]).toEqual([true, active]);
  });

  test("comes back disabled from its Secret alone", () => {
    const model = served().claim("a/x", { disabled: true }).pass("a/x");
    model.claims.clear();
    model.gone.set("a/x", "missing");
    model.kdc = undefined;
    model.step();
    expect(model.kdc).toMatchObject({ enabled: false });
  });

  test("stays so while a sharer is suspended", () => {
    const model = served().claim("a/y", { disabled: true }).pass("a/y");
    expect(model.claim("a/y", { state: "paused", disabled: false }).pass("a/x").kdc!.enabled).toBe(false);
    expect(model.claim("a/y", { state: "active" }).pass("a/y").kdc!.enabled).toBe(true);
  });

  test("is disabled again in an older database, with its last keys, and a purged one for a whole new period", () => {
    const model = served();
    const older = model.kdc!;
    model.claim("a/x", { rekey: "leaked" }).pass("a/x").claims.clear();
    const last = model.pass("a/x").kdc!;
    const memory = Effect.runSync(Effect.provide(Revocations, Revocations.Default));
    const at: any = { server: server(), keys };
    const lostIn = (where, principal, now) =>
      memory.lostIn({ ...where, backend: { principals: new Map([["svc", principal]]) } }, now);
    const repaired = (where = at) => (lostIn(where, older, 9_000_000)[0] as any)?.after;

    memory.remember(at, last);
    // Seeing the older database is no reason to forget.
    memory.remember(at, older);
    expect([repaired().enabled, repaired().keys.map(hex)]).toEqual([false, last.keys.map(hex)]);
    expect(lostIn(at, last, 0)).toEqual([]);
    expect(repaired({ keys, key: "auth/other" })).toBeUndefined();

    const bookkeeping = { _tag: "Update", before: older, after: older } as const;
    memory.forgetIfEnabling(at, bookkeeping);
    memory.rememberChange(at, bookkeeping);
    expect(repaired()?.enabled, "after a write to the older entry that enabled nothing").toBe(false);

    memory.rememberChange(at, { _tag: "Remove", before: last });
    model.kdc = repaired();
    expect([model.state!.revokedAt, model.kdc!.keys]).toEqual([9_000_000, older.keys]);

    memory.rememberChange(at, { _tag: "Update", before: last, after: older });
    expect(repaired()).toBeUndefined();
  });
});

test("while the server is not ready, principals are disabled, but none is made, rekeyed, enabled or purged", () => {
  const down = (model: Model) => Object.assign(model, { realm: { ...realm, revokesOnly: true } });
  const unserved = [
    new Model().claim("a/x"),
    served().claim("a/x", { rekey: "now" }),
    revoked().claim("a/x"),
    revoked(),
  ];
  for (const model of unserved.map(down)) {
    model.now += 100 * realm.purgeAfter;
    expect(model.step("a/x").affectsClients).toBe(false);
  }
  const model = down(served());
  model.ungranted.add("a");
  expect(model.pass("a/x").kdc!.enabled).toBe(false);
});

test("a write that is refused leaves a rotation waiting, but fails a rekey and never publishes older keys", () => {
  const cause = { reason: "VolumeFull", message: "full" };
  const ifRefused = (model: Model) =>
    resultIfUnwritten(decide(model.input("a/x")), cause, model.input("a/x"));
  expect(ifRefused(served().claim("a/x", { rotate: "now" }))).toMatchObject({
    publishable: true,
    postponed: cause,
  });
  expect(ifRefused(served().claim("a/x", { rekey: "now" }))).toEqual({
    _tag: "Refused",
    failure: cause,
    exists: true,
  });

  const model = served();
  const older = model.kdc;
  model.claim("a/x", { rotate: "now" }).pass("a/x").now += 100;
  model.pass("a/x").kdc = older;
  expect(ifRefused(model)._tag).toBe("Refused");
});

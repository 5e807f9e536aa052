import { describe, expect, test } from "vitest";
import { Ledger } from "../../../src/controllers/principals/ledger.ts";
import { growthProblem, realmSizeProblem } from "../../../src/controllers/principals/quota.ts";
import { Revocations } from "../../../src/controllers/principals/revocations.ts";
import { MAX_POD_HOSTS, PodHostQuota } from "../../../src/controllers/principals/spec/pod-hosts.ts";
import { parseTypeList } from "../../../src/kerberos/encryption-types.ts";
import { decide, withoutChange } from "../../../src/lifecycle/decide.ts";
import { blankPrincipal } from "../../../src/lifecycle/recovery.ts";
import { NAMESPACE_ATTRIBUTE } from "../../../src/lifecycle/state.ts";
import { maxPrincipalsFor } from "../../../src/realm/grants.ts";
import { server } from "../server/fixtures.ts";
import { hex, keys, Model, policy } from "./model.ts";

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
  const model = new Model().claim("a/x", { wish: { _tag: "Random", published: true } }).pass("a/x");
  const { active, state } = model;
  const garble = () => {
    model.kdc = { ...model.kdc!, attributes: { ...model.kdc!.attributes, "krb-operator/state": "{" } };
    return model.step("a/x");
  };
  garble();
  expect([model.active, model.state]).toEqual([active, state]);
  model.secrets.clear();
  expect(garble()).toMatchObject({ material: false, verdict: { cause: { reason: "StateUnreadable" } } });
});

describe("a disabled principal", () => {
  test("that is denied and still asked for is never purged", () => {
    const model = revoked().claim("a/x");
    const { active } = model;
    model.denied = true;
    model.now += 100 * policy.purgeAfter;
    expect(model.step("a/x").verdict).toMatchObject({
      granted: false,
      managed: { principal: { enabled: false } },
    });
    model.denied = false;
    model.step("a/x");
    expect([model.kdc!.enabled, model.active]).toEqual([true, active]);
  });

  test("comes back disabled from its Secret alone", () => {
    const model = served().claim("a/x", { disabled: true }).pass("a/x");
    model.claims.clear();
    model.gone.set("a/x", "absent");
    model.kdc = undefined;
    model.step();
    expect(model.kdc).toMatchObject({ enabled: false });
  });

  test("stays so while a sharer is suspended", () => {
    const model = served().claim("a/y", { disabled: true }).pass("a/y");
    expect(model.claim("a/y", { mode: "frozen", disabled: false }).pass("a/x").kdc!.enabled).toBe(false);
    expect(model.claim("a/y", { mode: "active" }).pass("a/y").kdc!.enabled).toBe(true);
  });

  test("is disabled again in an older database, with its last keys, and a purged one for a whole new period", () => {
    const model = served();
    const older = model.kdc!;
    model.claim("a/x", { rekey: "leaked" }).pass("a/x").claims.clear();
    const last = model.pass("a/x").kdc!;
    const memory = new Revocations();
    const realm = { server: server(), keys };
    const repaired = (at = realm) => (memory.lostIn(at, [older], 9_000_000)[0] as any)?.after;

    memory.note(realm, last);
    // Seeing the older database is no reason to forget.
    memory.note(realm, older);
    expect([repaired().enabled, repaired().keys.map(hex)]).toEqual([false, last.keys.map(hex)]);
    expect(memory.lostIn(realm, [last], 0)).toEqual([]);
    expect(repaired({ keys, server: { ...realm.server, metadata: { name: "drill" } } })).toBeUndefined();

    memory.noteChange(realm, { _tag: "Remove", before: last });
    model.kdc = repaired();
    expect([model.state!.disabledAt, model.kdc!.keys]).toEqual([9_000_000, older.keys]);

    memory.noteChange(realm, { _tag: "Update", before: last, after: older });
    expect(repaired()).toBeUndefined();
  });
});

test("while the server is not ready, principals are disabled, but none is made, rekeyed, enabled or purged", () => {
  const down = (model: Model) => Object.assign(model, { policy: { ...policy, revokesOnly: true } });
  const unserved = [
    new Model().claim("a/x"),
    served().claim("a/x", { rekey: "now" }),
    revoked().claim("a/x"),
    revoked(),
  ];
  for (const model of unserved.map(down)) {
    model.now += 100 * policy.purgeAfter;
    expect(model.step("a/x").material).toBe(false);
  }
  const model = down(served());
  model.ungranted.add("a");
  expect(model.pass("a/x").kdc!.enabled).toBe(false);
});

test("a write that is refused leaves a rotation waiting, but fails a rekey and never publishes older keys", () => {
  const cause = { reason: "VolumeFull", message: "full" };
  const ifRefused = (model: Model) =>
    withoutChange(decide(model.situation("a/x")), cause, model.situation("a/x"));
  expect(ifRefused(served().claim("a/x", { rotate: "now" }))).toMatchObject({
    granted: true,
    postponed: cause,
  });
  expect(ifRefused(served().claim("a/x", { rekey: "now" }))).toEqual({
    _tag: "Refused",
    cause,
    exists: true,
  });

  const model = served();
  const older = model.kdc;
  model.claim("a/x", { rotate: "now" }).pass("a/x").now += 100;
  model.pass("a/x").kdc = older;
  expect(ifRefused(model)._tag).toBe("Refused");
});

describe("limits", () => {
  test("the highest grant that gives the name applies, and none in the server's own namespace", () => {
    const grant = (pattern: string, maxPrincipals?: number) => ({
      namespaces: ["a"],
      principals: [pattern],
      maxPrincipals,
    });
    const realm = server({ grants: [grant("kafka/*", 5), grant("*/b", 7), grant("etl")] });
    const limits = ["kafka/a", "kafka/b", "etl"].map((name) => maxPrincipalsFor(realm, "a", undefined, name));
    expect([...limits, maxPrincipalsFor(realm, "auth", undefined, "x")]).toEqual([5, 7, 20_000, Infinity]);
  });

  test("a namespace's objects share a number of pod names, which one gives back when it shrinks", () => {
    const quota = new PodHostQuota();
    const asks = [
      ["a/x", MAX_POD_HOSTS],
      ["a/y", 1],
      ["b/y", 1],
      ["a/x", MAX_POD_HOSTS],
      ["a/x", 0],
      ["a/y", 1],
    ] as const;
    expect(asks.map(([key, count]) => quota.reserve(key, count))).toEqual([
      true,
      false,
      true,
      true,
      true,
      true,
    ]);
  });

  const ledgerOf = (count: number, attributes = {}) => {
    const ledger = new Ledger();
    ledger.rebuild(Array(count).fill({ ...blankPrincipal("p"), attributes }), () => true, 0);
    return ledger;
  };

  test("a realm takes no new name past 100,000 principals, or sooner if they are large", () => {
    const ledger = ledgerOf(99_999);
    expect(realmSizeProblem(ledger)).toBeUndefined();
    ledger.reserve(undefined, blankPrincipal("last"));
    expect(realmSizeProblem(ledger)?.reason).toBe("RealmFull");
    expect(realmSizeProblem(ledgerOf(10_000, { note: "x".repeat(8000) }))?.message).toContain("128 MiB");
  });

  test("near the end of what can be read, entries may be disabled but not grow", () => {
    const before = blankPrincipal("p");
    const grown = (enabled: boolean): any => ({
      _tag: "Update",
      before,
      after: { ...before, enabled, attributes: { a: "b" } },
    });
    const ledger = ledgerOf(13_000, { note: "x".repeat(8000) });
    expect([growthProblem(ledger, grown(true))?.reason, growthProblem(ledger, grown(false))]).toEqual([
      "RealmFull",
      undefined,
    ]);
    const whileDisabled = { ...grown(false), before: { ...before, enabled: false } };
    expect(growthProblem(ledger, whileDisabled)?.reason).toBe("RealmFull");
    expect(growthProblem(ledgerOf(1), grown(true))).toBeUndefined();
  });
});

test.for([
  ["aes256-cts-hmac-sha1-96", [18]],
  ["AES256-SHA2, aes128-cts camellia", [20, 17]],
  ["DEFAULT -aes128-sha1 -aes128-sha2", [18, 20]],
  ["rc4-hmac", []],
] as const)("the list %s in krb5.conf permits the types %j", ([list, types]) => {
  expect([...parseTypeList(list)]).toEqual(types);
});

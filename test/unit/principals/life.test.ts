import { FastCheck as fc } from "effect";
import { expect, test } from "vitest";
import { sizeProblem } from "../../../src/kerberos/storable.ts";
import { fits } from "../../../src/lifecycle/passwords.ts";
import { blankPrincipal } from "../../../src/lifecycle/recovery.ts";
import { asRestored } from "../../../src/lifecycle/restored.ts";
import { fixed, hex, keys, Model, RANDOM } from "./model.ts";

const WISHES = [
  RANDOM,
  RANDOM,
  RANDOM,
  { _tag: "Random", published: true } as const,
  fixed("one"),
  fixed("two"),
];
const OBJECTS = ["a/x", "a/y", "a/z", "b/x"];
const ACTIONS = [
  "claim",
  "withdraw",
  "suspend",
  "rotate",
  "rekey",
  "schedule",
  "wait",
  "grant",
  "lose",
  "half",
  "pass",
  "pass",
  "pass",
];

const history = fc.array(fc.tuple(fc.constantFrom(...ACTIONS), fc.constantFrom(...OBJECTS), fc.nat(5)), {
  minLength: 40,
  maxLength: 120,
});

/** Runs one decision, and holds it to the promises by what the model alone knows. */
function checkedStep(model: Model, key: string, acted: Set<string>, seen: Record<string, number>) {
  const { kdc, state, active } = model;
  const claims = state ? model.claimsIn(state.namespace) : [];
  const rekeys = claims.flatMap(({ rekey }) => (rekey && !acted.has(rekey) ? [rekey] : []));
  const nobodyContent = state && claims.every(({ wish }) => !fits(keys, { principal: kdc!, state }, wish));
  const { change } = model.step(key);

  if (state && model.state) expect(model.state.namespace, "its namespace stays").toBe(state.namespace);
  if (state && !model.kdc)
    expect(model.now - state.disabledAt!, "a purge waits").toBeGreaterThanOrEqual(5000);
  if (state && model.kdc && model.active !== active) {
    const cause = rekeys.length > 0 ? "rekey" : nobodyContent ? "password" : "switch";
    seen[cause]++;
    expect(model.kdc.keys[0].version, "versions only grow").toBeGreaterThan(kdc!.keys[0].version);
    if (cause === "switch") {
      expect(
        claims.some(({ mode }) => mode === "frozen"),
        "a suspended sharer holds it up",
      ).toBe(false);
      expect(model.kdc.keys[0].version).toBe(kdc!.keys[0].version + 1);
      expect(model.kdc.keys.map(hex), "the old key stays for its tickets").toContain(active);
      for (const held of [...model.secrets.values()].filter(
        ({ namespace }) => namespace === state.namespace,
      )) {
        expect(held.keys().map(hex), "every Secret has the key").toContain(model.active);
        expect(model.now - held.stagedSince!).toBeGreaterThanOrEqual(100);
      }
    }
  }
  if (model.state) {
    const { namespace } = model.state;
    const asking = model.claimsIn(namespace).filter(({ mode }) => mode === "active");
    if (model.ungranted.has(namespace)) expect(model.kdc!.enabled).toBe(false);
    else if (asking.length > 0) expect(model.kdc!.enabled).toBe(true);
    if (!model.ungranted.has(namespace)) for (const { rekey } of asking) if (rekey) acted.add(rekey);
  }
  if (change && model.kdc) expect(model.step().change, "a decision is finished in one write").toBeUndefined();
}

test("in any history, a key changes only for a cause, and only once every Secret can follow", () => {
  const seen = { switch: 0, rekey: 0, password: 0, refill: 0 };
  const property = fc.property(history, (actions) => {
    const model = new Model();
    const acted = new Set<string>();
    for (const [index, [action, key, n]] of actions.entries()) {
      const active = model.claims.get(key)?.mode === "active";
      const namespace = key.split("/")[0];
      if (action === "claim") model.claim(key, { mode: "active", wish: WISHES[n] });
      if (action === "withdraw" && n < 3) model.claims.delete(key);
      if (action === "suspend" && active && n < 2) {
        model.claim(key, {
          mode: "frozen",
          wish: { _tag: "Any", published: false },
          rotate: undefined,
          rekey: undefined,
        });
      }
      if ((action === "rotate" || (action === "rekey" && n < 2)) && active)
        model.claim(key, { [action]: `token${index}` });
      if (action === "schedule" && active) model.claim(key, { every: n ? n * 500 : undefined });
      if (action === "wait") model.now += 4 ** n * 8;
      if (action === "grant") model.ungranted[n === 0 ? "add" : "delete"](namespace);
      if (action === "half" || action === "pass") checkedStep(model, key, acted, seen);
      if (action === "pass") model.publish(key);
      if (action === "lose" && model.kdc?.enabled) {
        const { state } = model;
        checkedStep(model, key, acted, seen);
        for (const object of OBJECTS) model.publish(object);
        const { active: before } = model;
        const held = [...model.secrets.values()].some(
          (secret) => hex(secret.keys().find((one) => one.version === secret.version)) === before,
        );
        if (!held || !model.kdc?.enabled) continue;
        model.kdc = undefined;
        model.step(key);
        expect([model.active, model.state?.namespace], "a refill changes nothing").toEqual([
          before,
          state!.namespace,
        ]);
        seen.refill++;
      }
    }
  });
  fc.assert(property, { seed: 4120, numRuns: 300 });
  for (const count of Object.values(seen)) expect(count).toBeGreaterThan(20);
});

test("a principal that was made by hand is never touched", () => {
  const model = new Model().claim("a/x");
  model.kdc = blankPrincipal("svc");
  expect(model.step("a/x")).toEqual({ verdict: { _tag: "Foreign" }, material: false });
});

test("a principal that a newer operator wrote is never touched", () => {
  const model = new Model().claim("a/x").pass("a/x");
  model.kdc = { ...model.kdc!, attributes: { ...model.kdc!.attributes, "krb-operator/state": '{"v":2}' } };
  expect(model.step("a/x").change).toBeUndefined();
});

test("an object that vanished is revoked only after the grace, and never when it was restored", () => {
  const model = new Model().claim("a/x").pass("a/x");
  const restored = asRestored(model.kdc!);
  model.claims.clear();
  model.secrets.clear();
  model.gone.set("a/x", "absent");
  expect([model.step().material, model.state!.orphanedAt]).toEqual([false, model.now]);
  model.gone.set("a/x", "vanished");
  model.step();
  expect(model.kdc!.enabled).toBe(false);
  model.kdc = restored;
  expect(model.step().change).toBeUndefined();
});

test("a database that went back in time gets the newer keys from the Secrets", () => {
  const model = new Model().claim("a/x").pass("a/x");
  const old = model.kdc;
  const { active } = model.claim("a/x", { rekey: "once" }).pass("a/x");
  model.kdc = old;
  expect(model.pass("a/x").active).toBe(active);
  expect(model.kdc!.keys).toHaveLength(1);
});

test("an old Secret does not bring back a principal whose grant is withdrawn", () => {
  const model = new Model().claim("a/x").pass("a/x");
  model.ungranted.add("a");
  model.kdc = undefined;
  expect(model.step("a/x").verdict).toEqual({ _tag: "Absent" });
});

test("a password that changes all the time never outgrows the database", () => {
  const model = new Model();
  for (let round = 0; round < 70; round++) model.claim("a/x", { wish: fixed(`${round}`) }).pass("a/x");
  expect(model.kdc!.keys[0].version).toBe(70);
  expect(sizeProblem(model.kdc!)).toBeUndefined();
});

test("when its grant cannot be told, a principal changes only once nothing is left of its objects", () => {
  const model = new Model().claim("a/x").pass("a/x");
  model.unknown.add("a");
  model.claims.clear();
  model.secrets.clear();
  expect(model.step().change).toBeUndefined();
  model.gone.set("a/x", "vanished");
  model.step();
  expect(model.kdc!.enabled).toBe(false);
  model.now += 5000;
  model.step();
  expect(model.kdc).toBeUndefined();
});

test("objects that were made together fall due at different times, none of them late", () => {
  const due = Array.from({ length: 50 }, (_, n) => {
    const model = new Model().claim(`a/o${n}`, { every: 1e6 });
    return (model.step(`a/o${n}`).verdict as any).dueAt - model.now;
  });
  expect(new Set(due).size).toBeGreaterThan(45);
  expect(Math.min(...due)).toBeGreaterThanOrEqual(9e5);
  expect(Math.max(...due)).toBeLessThanOrEqual(1e6);
});

test("a schedule much shorter than the ticket lifetime does not grow the keytab without bound", () => {
  const model = new Model().claim("a/x", { every: 2, propagationDelay: 0 });
  for (let round = 0; round < 100; round++) model.pass("a/x").now += 3;
  expect(model.kdc!.keys).toHaveLength(17);
});

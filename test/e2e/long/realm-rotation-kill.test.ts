import { beforeAll, expect, onTestFinished, test } from "vitest";
import { leakFrom } from "../realm-keys/leak.ts";
import { createFullRealm, type FullRealm, KRBTGT, masterVersions, OBJECTS } from "../realm-keys/realm.ts";
import { failuresIn, startLogins } from "../realm-keys/traffic.ts";
import { requireOnWrite } from "../support/admission.ts";
import { eventually, eventuallyOften } from "../support/eventually.ts";
import { runOperator } from "../support/host-operator.ts";
import { secretText } from "../support/manifests.ts";
import { stopInstalledOperator } from "../support/operator.ts";
import { inKdc } from "../support/realm.ts";
import { servingOf } from "../support/replicas.ts";
import { annotate, kdcVersions, waitRotation } from "../support/rotation.ts";

// A policy lets the realm Secret change only from the state that an annotation names. So each step can be entered
// alone, and the operator is killed both as it begins the step's work and when it has done that.

const PERMIT = "example.com/permit";
const ONE_STEP = `object.metadata.name != 'krb-realm' || object.data == oldObject.data ||
  oldObject.metadata.?annotations['${PERMIT}'].orValue('') == oldObject.data.?state.orValue('first')`;

const CASES = [
  { kind: "rotate", replicas: 2, losesVolume: false },
  { kind: "rekey", replicas: 2, losesVolume: false },
  { kind: "rotate", replicas: 1, losesVolume: true },
  { kind: "rotate", replicas: 2, losesVolume: true },
  { kind: "rekey", replicas: 2, losesVolume: true },
] as const;

const realms = new Map<object, FullRealm>();

beforeAll(async () => {
  for (const one of CASES) realms.set(one, await createFullRealm("realm-kill", { replicas: one.replicas }));
  await stopInstalledOperator();
});

test.for(CASES)(
  "$kind with $replicas KDCs survives a kill at each step (lost volume: $losesVolume)",
  async (one) => {
    const { kind, replicas, losesVolume } = one;
    const realm = realms.get(one)!;
    const { ns, server, client, app } = realm;
    const leak = await leakFrom(realm);
    const contents = await realm.contents();
    // Only a static password keeps its key through a rekey, and only a replica answers while the primary is away.
    const traffic =
      replicas > 1 &&
      (await (kind === "rotate"
        ? startLogins(client, app, "app", "HTTP/web")
        : startLogins(client, await ns.get("Secret", "passwords"), "static")));
    const allow = await requireOnWrite(ns, ["secrets"], ONE_STEP, ["UPDATE"]);
    onTestFinished(allow);
    const stored = () => ns.get("Secret", "krb-realm");
    const loseVolume = async () => {
      if (!losesVolume) return;
      await ns.remove("PersistentVolumeClaim", "data-krb-0");
      await ns.removeAndWait("Pod", "krb-0");
    };
    const runUntil = async (check: () => Promise<unknown>) => {
      const kill = await runOperator(ns);
      await eventuallyOften(check).finally(kill);
    };
    await annotate(server, kind, "now");

    for (const step of ["Publish", "Switch", "Purge", undefined]) {
      const { state = "first" } = (await stored()).data;
      await ns.patch("Secret", "krb-realm", { metadata: { annotations: { [PERMIT]: state } } });
      await runUntil(async () => expect((await stored()).data.state ?? "first").not.toBe(state));
      expect(JSON.parse(secretText(await stored(), "state")).step).toBe(step);
      await loseVolume();

      await ns.patch("KrbServer", "krb/status", { status: { rotation: { message: null } } });
      const kill = await runOperator(ns);
      await waitRotation(server, { message: expect.stringMatching(step ? /refused by policy/ : /./) });
      await eventually(async () => expect(await servingOf(ns, "krb")).toHaveLength(replicas));
      await eventually(() => realm.expectLogins());
      await kill();
      if (kind === "rotate") expect((await leak.uses()).ticket, `the first ticket in ${step}`).toBe(true);
    }

    await allow();
    await runOperator(ns);
    const handled = kind === "rotate" ? { lastHandledRotate: "now" } : { lastHandledRekey: "now" };
    await waitRotation(server, { phase: "Idle", generation: 2, ...handled });
    if (traffic) expect(failuresIn(await traffic.stop())).toEqual([]);
    await realm.expectLogins();
    if (replicas > 1) await realm.expectOwnPasswords();
    expect(masterVersions(await inKdc(ns, "krb-0", "kdb5_util list_mkeys"))).toEqual([2]);
    expect([...new Set(await kdcVersions(server, KRBTGT))]).toEqual(kind === "rotate" ? [1, 2] : [2]);
    expect(await kdcVersions(server, "app")).toEqual(kind === "rotate" ? [1] : [2]);
    // With her own password lost, Alice gets a new first one.
    if (losesVolume && replicas === 1) contents[OBJECTS.indexOf("passwords")].alice = expect.any(String);
    if (kind === "rotate") expect(await realm.contents()).toEqual(contents);
    else expect(await leak.keysInUse()).toEqual(["alice", "manual", "static"]);
  },
);

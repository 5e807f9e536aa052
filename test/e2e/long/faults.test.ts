import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import {
  changedWithoutCause,
  expectAtRest,
  expectLogins,
  expectNothingLeftOver,
  keytabSecrets,
} from "../faults/checks.ts";
import { editsOf } from "../faults/edits.ts";
import { createHostOperator } from "../faults/host-operator.ts";
import { KDC_FAULTS, kdcFaults, STURDY } from "../faults/kdc-faults.ts";
import { leaks, outsideOf, podLogs, processArguments, secretsIn } from "../faults/leaks.ts";
import { Model, principalOf, REALMS } from "../faults/model.ts";
import type { Weather } from "../faults/proxy.ts";
import { keysIn, witness } from "../faults/witness.ts";
import { createClient } from "../support/client.ts";
import { eventually } from "../support/eventually.ts";
import { kadminLocal } from "../support/exec.ts";
import { brokenInvariants } from "../support/invariants.ts";
import { krbServer } from "../support/manifests.ts";
import { createNamespace } from "../support/namespace.ts";
import { stopInstalledOperator } from "../support/operator.ts";
import { randomFor, SEED } from "../support/random.ts";
import { waitReady } from "../support/status.ts";

const OBJECTS = 50;
const EDITS = Number(process.env.KRB_TEST_EDITS ?? 1000);
if (!(EDITS >= 200)) throw new Error("KRB_TEST_EDITS must be a number, 200 or more");
const PODS = Object.keys(REALMS).map((server) => `${server}-0`);

const ns = await createNamespace("faults");
const operator = await createHostOperator([
  `--namespaces=${ns.name}`,
  "--resync-interval=5s",
  // An object that leaves a server while that is down, and is then deleted, has vanished for it.
  "--orphan-grace=30s",
]);
const model = new Model(ns);
const history = witness(ns, ["Secret", "Principals", "KrbServer", "Event"]);
const gathered = { podLogs: "", arguments: "" };
const struck = new Set<string>();
let client;

const random = randomFor("faults");
const spell = (weather: Weather) => async () => {
  operator.proxy.set(weather);
  await sleep(800 + random.below(1200));
  operator.proxy.set("clear");
};
async function killOperator() {
  await operator.kill();
  operator.start();
  await sleep(1000 + random.below(1000));
}
const FAULTS = [killOperator, killOperator, ...["down", "stalled", "throttled", "forgetful"].map(spell)];

/** Makes the edits while the faults strike, each kind of them at least once. */
async function storm(edits: AsyncGenerator<string>): Promise<void> {
  let editing = true;
  const kdcRandom = randomFor("KDC faults");
  const deck = kdcRandom.shuffled(KDC_FAULTS);
  const edit = async () => {
    // At this pace the edits last about as long as the faults of the KDCs.
    while (!(await edits.next()).done) await sleep(250);
  };
  const strikeKdc = async (name: string) => {
    const kdc = kdcFaults(ns, name, randomFor(name));
    while (editing || deck.length > 0) {
      if (deck.length === 0) deck.push(...kdcRandom.shuffled(KDC_FAULTS));
      const fault = deck.pop()!;
      gathered.podLogs += await podLogs(ns, kdc.primary);
      await kdc.strike(fault);
      struck.add(fault);
    }
  };
  let storming = true;
  const strikeOperator = async () => {
    for (let round = 0; storming; round++) {
      for (const fault of random.shuffled(FAULTS)) {
        if (editing || round === 0) await fault();
        await sleep(300 + random.below(900));
        // It exits when it loses its lease, and the kubelet would start it again.
        operator.start();
        if (!storming && round > 0) return;
      }
    }
  };
  const spy = async () => {
    while (editing) {
      // The pod is often down. The search for leaks checks that some readings succeeded.
      gathered.arguments += await processArguments(ns, PODS[0]!).catch(() => "");
      await sleep(1000);
    }
  };
  const work = [edit().finally(() => (editing = false)), ...Object.keys(REALMS).map(strikeKdc)];
  await Promise.all([Promise.all(work).finally(() => (storming = false)), strikeOperator(), spy()]);
}

const settle = () =>
  eventually(async () => {
    operator.start();
    await expectAtRest(model);
    await expectNothingLeftOver(model);
  });

afterAll(async () => {
  history.stop();
  await operator.dispose();
});

describe(`after ${EDITS} edits to ${OBJECTS} objects under faults, with the seed ${SEED}`, () => {
  beforeAll(
    async () => {
      await stopInstalledOperator();
      operator.start();
      const servers = Object.entries(REALMS).map(([name, realm]) =>
        ns.apply(krbServer(name, { realm, ...STURDY })),
      );
      const edits = editsOf(model, randomFor("edits"));
      for (let count = 0; count < OBJECTS; count++) await edits.create();
      await edits.createRetaining();
      [client] = await Promise.all([createClient(ns), ...servers.map((server) => server.then(waitReady))]);
      await settle();
      await storm(edits.history(EDITS));
      for (const owner of model.owners) {
        if (owner.suspend) await model.save(Object.assign(owner, { suspend: false }));
      }
    },
    240_000 + EDITS * 1000,
  );

  test("every object is Ready, and no Secret, key or enabled principal is left over", async () => {
    const { silent: _, ...harmed } = operator.proxy.harmed;
    expect(Math.min(...Object.values(harmed)), JSON.stringify(harmed)).toBeGreaterThan(0);
    expect(struck).toEqual(new Set(KDC_FAULTS));
    expect(model.retained.size).toBeGreaterThan(0);
    await settle();
  });

  test("every keytab and password logs in", async () => {
    for (const server of await ns.list("KrbServer")) await waitReady(server);
    // A password that changed in its Secret shows in no generation, so it may still be on its way.
    await eventually(() => expectLogins(model, client), 20_000);
  });

  test("no rekey was lost: the keys from before it are in no Secret", async () => {
    const leaked = new Set(model.entries().flatMap(([, entry]) => entry.leaked ?? []));
    const published = [...(await keytabSecrets(model)).values()].flatMap(keysIn);
    expect(leaked.size).toBeGreaterThan(0);
    expect(published.filter(({ hex }) => leaked.has(hex))).toEqual([]);
  });

  test("no status on the way broke a rule, and no pass ended in a defect", () => {
    const objects = [...history.seen("Principals"), ...history.seen("KrbServer")];
    expect(objects.filter(({ status }) => status).flatMap(brokenInvariants)).toEqual([]);
    expect(operator.log().match(/.*defect.*/gi)).toBeNull();
  });

  test("no key changed without a cause, and one that does is noticed", async () => {
    expect(await changedWithoutCause(model, history.seen("Secret"))).toEqual([]);

    const spare = model.entries().find(([, { account }]) => account.causes === 0 && !account.password);
    const [owner, entry] = spare ?? model.entries()[0]!;
    const principal = principalOf(owner, entry);
    const server = { metadata: { namespace: ns.name, name: owner.server } };
    await kadminLocal(server, ...Array(entry.account.causes + 1).fill(`cpw -randkey ${principal}`));
    expect(await changedWithoutCause(model, history.seen("Secret"))).toEqual([
      expect.stringContaining(principal),
    ]);
  });

  test("no password or key is anywhere but in a Secret, and one that is planted is found", async () => {
    const search = async () => {
      const others = await Promise.all(["ConfigMap", "StatefulSet", "Pod"].map((kind) => ns.list(kind)));
      const secrets = [
        ...history.seen("Secret").flatMap(secretsIn),
        ...model.passwords.map((text) => Buffer.from(text)),
      ];
      const replicaLogs = Object.keys(REALMS).map((server) => ns.logs(`${server}-replica-0`));
      const logs = await Promise.all([...PODS.map((pod) => podLogs(ns, pod)), ...replicaLogs]);
      const places = {
        "the operator's log": operator.log(),
        metrics: await operator.metrics(),
        URLs: [...new Set(operator.proxy.urls)].map(decodeURIComponent).join("\n"),
        "events, statuses and annotations": [...new Set(history.seen().map(outsideOf))].join("\n"),
        "the servers' parts": JSON.stringify(others),
        "process arguments": gathered.arguments,
        "the KDCs' logs": gathered.podLogs + logs.join(""),
      };
      expect(places["the operator's log"]).toContain('"debug"');
      expect(places.metrics).toContain("# TYPE");
      expect(places.URLs).toContain("/exec?");
      expect(places["process arguments"]).toContain("krb5kdc");
      return leaks(secrets, places);
    };
    expect(await search()).toEqual([]);

    const [name, secret] = [...(await keytabSecrets(model))][0]!;
    const planted = Buffer.from(`00${keysIn(secret)[0]!.hex}`, "hex").toString("base64");
    await ns.patch("Secret", name, { metadata: { annotations: { planted } } });
    // The KDC logs the name of a client that it does not know.
    await expect(
      client.run('kinit "user$1" </dev/null', { secret, args: [model.passwords[0]] }),
    ).rejects.toThrow("not found in Kerberos database");
    await eventually(async () => {
      // Searching a long history blocks this process, and so the proxy, for longer than the lease allows.
      operator.start();
      expect(await search()).toEqual(["events, statuses and annotations", "the KDCs' logs"]);
    });
  });
});

import { beforeAll, describe, expect, test } from "vitest";
import type { Manifest } from "../support/api.ts";
import type { Client } from "../support/client.ts";
import { consistently, eventually, eventuallyOften } from "../support/eventually.ts";
import { kadminLocal } from "../support/exec.ts";
import { createJavaClient, JAVA_LOGIN } from "../support/java-client.ts";
import { principals } from "../support/manifests.ts";
import { createNamespace, type Namespace } from "../support/namespace.ts";
import { changeServer, createRealm, inKdc, replacePod } from "../support/realm.ts";
import { loginAt, podsOf, serves, servingOf } from "../support/replicas.ts";
import { waitReady } from "../support/status.ts";
import { signalPollLoop } from "../support/volume.ts";

let ns: Namespace;
let client: Client;

beforeAll(async () => {
  ns = await createNamespace("replica-faults");
  client = await createJavaClient(ns);
});

const MIT_LOOP = `round() { kinit -k -t krb5.keytab alice && kvno -q -k krb5.keytab HTTP/web; }
until [[ -e /tmp/stop ]]; do
  if round 2>/dev/null; then echo ok; elif error=$(round 2>&1); then echo retried; else echo "failed: $error"; fi
  sleep 0.1
done`;

test.concurrent(
  "logins go on while the primary's volume is lost, a replica is deleted, and all roll",
  async () => {
    const PODS = ["three-0", "three-replica-0", "three-replica-1"];
    const { server, keytab } = await createRealm(ns, "three", { replicas: 3 }, ["alice", "HTTP/web"]);
    await kadminLocal(server, "addpol -minlength 5 people", "addprinc -policy people -pw by-hand bob");
    const bobIsEverywhere = () => Promise.all(PODS.map((pod) => loginAt(ns, pod, "bob", "by-hand")));
    await eventually(bobIsEverywhere);
    const loops = Promise.all(
      [MIT_LOOP, `${JAVA_LOGIN} alice HTTP@web /tmp`].map((script) => client.run(script, { secret: keytab })),
    );
    try {
      await Promise.race([loops, eventually(() => client.run("test -e /tmp/java-started"))]);
      await replacePod(ns, "three-0", "data-three-0");
      await waitReady(server);
      await bobIsEverywhere();

      await replacePod(ns, "three-replica-0", "copy-three-replica-0");
      await waitReady(server);
      await bobIsEverywhere();

      const old = new Set((await podsOf(ns, "three")).map(({ metadata }) => metadata.uid));
      await ns.patch("KrbServer", "three", { spec: { tickets: { maxLifetime: "12h" } } });
      let fewest = 3;
      await eventuallyOften(async () => {
        const serving = (await podsOf(ns, "three")).filter(serves);
        fewest = Math.min(fewest, serving.length);
        expect(serving.filter(({ metadata }) => !old.has(metadata.uid))).toHaveLength(3);
      });
      expect(fewest).toBe(2);
      await bobIsEverywhere();
      expect(await kadminLocal(server, "getpol people")).toContain("Minimum password length: 5");
    } finally {
      await client.run("touch /tmp/stop");
    }
    for (const output of await loops) {
      const rounds = output.trim().split("\n");
      expect(rounds.filter((round) => round !== "ok" && round !== "retried")).toEqual([]);
      expect(rounds.length).toBeGreaterThan(50);
    }
  },
);

describe.concurrent("two KDCs", () => {
  let server: Manifest;
  let keytab: Manifest;

  /** kpropd runs only for a moment in each second, so this tries until it has stopped one, with its children. */
  const FREEZE_KPROPD = `while ((SECONDS < 30)); do
    for file in /proc/[0-9]*/stat; do
      read -r pid name state _ group _ <"$file" && [[ $name == "(kpropd)" && $pid == "$group" ]] || continue
      [[ $state == T ]] && exit
      kill -STOP -- "-$group"
    done 2>/dev/null
  done; exit 1`;

  test.sequential(
    "a replica that stays behind goes unready, and only then is a new keytab published",
    async () => {
      ({ server, keytab } = await createRealm(ns, "two", { replicas: 2 }, ["alice"]));
      await inKdc(ns, "two-replica-0", FREEZE_KPROPD);
      await waitReady(
        await ns.apply(principals("late", "two", [{ name: "late", password: { value: "secret" } }])),
      );
      expect(await servingOf(ns, "two")).toEqual(["two-0"]);
      await expect(loginAt(ns, "two-replica-0", "late", "secret")).rejects.toThrow(
        "not found in Kerberos database",
      );

      await eventually(async () => expect(await servingOf(ns, "two")).toHaveLength(2));
      await loginAt(ns, "two-replica-0", "late", "secret");
    },
  );

  test.sequential("a replica that cannot tell that it is behind is taken out by the operator", async () => {
    await signalPollLoop(ns, "two-replica-0", "STOP");
    // As when it is cut off from the primary, its own check finds nothing wrong.
    await inKdc(ns, "two-replica-0", "echo $((EPOCHSECONDS + 1000)) >/tmp/current");
    await kadminLocal(server, "addprinc -pw by-hand carol");
    await eventually(async () => expect(await servingOf(ns, "two")).toEqual(["two-0"]));
    await signalPollLoop(ns, "two-replica-0", "CONT");
    await eventually(async () => expect(await servingOf(ns, "two")).toHaveLength(2));
    await loginAt(ns, "two-replica-0", "carol", "by-hand");
  });

  test.sequential("a replica's polls leave no lines in the primary's logs", async () => {
    const logs = await Promise.all(["kdc", "kadmin"].map((container) => ns.logs("two-0", container)));
    expect(logs[0]).toContain("commencing operation");
    expect(logs.join("")).not.toMatch(/AS_REQ .* (kiprop|krb-operator)\/|UPDATE_NIL|closing down fd/);
  });

  test.sequential(
    "with the primary down and no operator, a replica stays ready, also after a restart",
    async () => {
      await changeServer(ns, "two", { suspend: true });
      await ns.patch("StatefulSet", "two", { spec: { replicas: 0 } });
      await eventually(async () => expect(await podsOf(ns, "two")).toHaveLength(1));
      await consistently(async () => expect(await servingOf(ns, "two")).toEqual(["two-replica-0"]), 22_000);
      await replacePod(ns, "two-replica-0");
      await eventually(() => client.login(keytab, "alice"));

      await ns.patch("StatefulSet", "two", { spec: { replicas: 1 } });
      await eventually(async () => expect(await servingOf(ns, "two")).toHaveLength(2));
      await kadminLocal(server, "addprinc -pw by-hand bob");
      await eventually(() => loginAt(ns, "two-replica-0", "bob", "by-hand"), 15_000);
    },
  );
});

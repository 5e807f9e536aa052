import { Effect, Fiber, Layer } from "effect";
import { expect, test } from "vitest";
import { realmOf } from "../../../src/controllers/server/database/realm.ts";
import { nameOf } from "../../../src/lifecycle/change.ts";
import { MAX_BATCH } from "../../../src/realm/batch-limit.ts";
import { Claims } from "../../../src/realm/claims.ts";
import { OwnerIndex } from "../../../src/realm/owner-index.ts";
import { makePrincipalWriter, type PrincipalWriter } from "../../../src/realm/principal-writer.ts";
import { Revocations } from "../../../src/realm/revocations.ts";
import { Events } from "../../../src/runtime/events.ts";
import { hosts, keys, server } from "../server/fixtures.ts";
import { MemoryKdc } from "../support/memory-kdc.ts";
import { startRuntime } from "../support/runtime.ts";

const numbered = (prefix: string, count: number) => Array.from({ length: count }, (_, n) => `${prefix}${n}`);

/** A writer for whose every name the objects `team/app` and `team/sharer` ask. */
async function startWriter(maxPrincipals = 10_000) {
  const kdc = new MemoryKdc();
  const backend = kdc.connect();
  const grants = [{ namespaces: ["team"], principals: ["*"], maxPrincipals }];
  const realm = realmOf({ server: server({ grants }), keys, hosts }, backend);
  const requeued: string[] = [];
  const claim = {
    object: "app",
    state: "active",
    keySpec: { _tag: "Random", publishesPassword: false },
    secret: "app",
    service: true,
  };
  const claims: any = {
    claimsOn: (_open, _namespace, name) => {
      if (name === "defective") throw new Error("a bug");
      return [claim];
    },
    copiesOf: () => [],
    objectState: () => "active",
    namespace: () => ({ uid: "uid", labels: {} }),
    isVisible: () => true,
    objectsUsing: () => ["team/app", "team/sharer"],
    requeue: (objects) => requeued.push(...objects),
  };
  let writer: PrincipalWriter;
  const make = Effect.map(
    makePrincipalWriter({ realm, owners: new OwnerIndex(backend.capacity) }),
    (made) => (writer = made),
  );
  const services = Layer.mergeAll(
    Layer.succeed(Claims, claims),
    Layer.succeed(Events, {} as any),
    Revocations.Default,
  );
  const runtime = await startRuntime(Layer.provide(Layer.scopedDiscard(make), services));

  const converge = (names: string[], urgent = false) => {
    const createPermits = new Map(names.map((name) => [name, { namespace: "team", object: "app" }]));
    return writer.converge({ names, createPermits, requester: "team/app", urgent });
  };
  const tags = async (names: string[]) =>
    [...(await runtime.run(converge(names))).results.values()].map((result) =>
      result._tag === "Refused" ? result.failure.reason : result._tag,
    );
  const together = (...requests) => runtime.run(Effect.all(requests, { concurrency: "unbounded" }));
  return { ...runtime, kdc, claim, requeued, converge, tags, together, close: writer!.close };
}

test("requests that arrive together share a batch, and a name that two ask for is written once", async () => {
  const { together, converge, kdc } = await startWriter();
  const [first, second] = await together(converge(["a", "shared"]), converge(["b", "shared"]));
  expect(kdc.batches).toEqual([["a", "b", "shared"]]);
  expect(second.results.get("shared").principal.keys).toEqual(kdc.entries.get("shared")!.keys);
  expect([[...first.changed], [...second.changed]]).toEqual([["a", "shared"], ["b"]]);
});

test("a principal that is as it should be causes no write, and a change requeues all but the requester", async () => {
  const { tags, requeued, kdc } = await startWriter();
  expect([await tags(["a"]), await tags(["a"])]).toEqual([["Owned"], ["Owned"]]);
  expect([kdc.batches, requeued]).toEqual([[["a"]], ["team/sharer"]]);
});

test("a request that needs no write does not wait for a batch, unless that batch changes its principal", async () => {
  const { fork, settle, converge, tags, kdc, claim } = await startWriter();
  await tags(["still", "changing"]);
  const answered = Effect.unsafeMakeLatch();
  kdc.beforeApply = () => answered.await;
  claim.service = false;
  fork(converge(["changing"]));
  await settle();
  claim.service = true;

  const [still, changing] = [fork(converge(["still"])), fork(converge(["changing"]))];
  await settle();
  expect([still.unsafePoll()?._tag, changing.unsafePoll()]).toEqual(["Success", null]);
  answered.unsafeOpen();
  await settle();
  expect(kdc.entries.get("changing")!.service).toBe(true);
});

test("a large request is split into batches, and does not keep a small one waiting", async () => {
  const { together, converge, kdc } = await startWriter();
  await together(converge(numbered("bulk", 3 * MAX_BATCH - 1)), converge(["small"]));
  expect(kdc.batches.map(({ length }) => length)).toEqual([MAX_BATCH, MAX_BATCH, MAX_BATCH]);
  expect(kdc.batches[0]).toContain("small");
});

test("urgent requests get every second batch to themselves, and starve nobody", async () => {
  const { together, converge, kdc } = await startWriter();
  await together(converge(numbered("bulk", MAX_BATCH)), converge(numbered("edit", 3 * MAX_BATCH), true));
  const hasBulk = kdc.batches.map((names) => names.some((name) => name.startsWith("bulk")));
  expect(hasBulk).toEqual([false, true, false, true]);
});

test("batches shrink while the KDC is slow", async () => {
  const { fork, advance, converge, kdc } = await startWriter();
  kdc.beforeApply = (changes) => Effect.sleep(changes.length * 3);
  fork(converge(numbered("bulk", 2 * MAX_BATCH)));
  await advance("2 seconds");
  expect(kdc.batches.slice(0, 2).map(({ length }) => length)).toEqual([MAX_BATCH, 50]);
});

test("a name that the KDC refuses, or that is over the quota, fails alone", async () => {
  const { tags, kdc } = await startWriter(3);
  kdc.refused.add("b");
  expect(await tags(["a", "b", "c", "d"])).toEqual(["Owned", "KdcRefused", "Owned", "QuotaExceeded"]);
});

test("a name that someone makes just before the write is decided on again, and stays theirs", async () => {
  const { tags, kdc } = await startWriter();
  kdc.setPassword("a", "theirs");
  expect([await tags(["a"]), kdc.logsInByPassword("a", "theirs")]).toEqual([["Foreign"], true]);
});

test("a principal that someone keeps changing is given up on after four tries", async () => {
  const { tags, kdc } = await startWriter();
  kdc.beforeApply = (changes) =>
    Effect.sync(() =>
      changes.forEach(
        (change) => change._tag !== "Remove" && kdc.edit(nameOf(change), { ...change.after, enabled: false }),
      ),
    );
  expect(await tags(["contended"])).toEqual(["KdcRefused"]);
  expect(kdc.batches.flat().filter((name) => name === "contended")).toHaveLength(4);
});

test("a defect on one name fails its own request, whose other names are still written", async () => {
  const { together, converge, kdc } = await startWriter();
  const [broken, sound] = await together(Effect.exit(converge(["defective", "a"])), converge(["b"]));
  expect([broken.cause.defect.message, sound.results.get("b")._tag]).toEqual(["a bug", "Owned"]);
  expect([...kdc.entries.keys()].toSorted()).toEqual(["a", "b"]);
});

test("a KDC that is down fails every waiting request, and later ones are served", async () => {
  const { together, converge, tags, kdc } = await startWriter();
  kdc.down = true;
  const errors = await together(Effect.flip(converge(["a"])), Effect.flip(converge(["b"])));
  expect(errors.map(({ message }) => message)).toEqual(["The KDC is down", "The KDC is down"]);
  kdc.down = false;
  expect(await tags(["a"])).toEqual(["Owned"]);
});

test("a batch is finished even if its requester is interrupted, or the writer is closed", async () => {
  const { fork, run, settle, converge, close, requeued, kdc } = await startWriter();
  const answered = Effect.unsafeMakeLatch();
  kdc.beforeApply = () => answered.await;
  const interrupted = fork(converge(["a"]));
  await settle();
  const waiting = fork(converge(["b"]));
  await settle();
  await run(Effect.zipRight(Fiber.interrupt(interrupted), close));
  answered.unsafeOpen();
  expect([...(await run(Fiber.join(waiting))).changed]).toEqual(["b"]);
  expect([kdc.batches, requeued.length]).toEqual([[["a"], ["b"]], 2]);
  await expect(run(converge(["c"]))).rejects.toThrow("The connection to the KDC was closed");
});

import { expect, it } from "@effect/vitest";
import { Array as Arr, Effect, Stream, TestClock } from "effect";
import { ConfigMap } from "../../../src/kube/kind.ts";
import { Kube, PAGE_SIZE } from "../../../src/kube/kube.ts";
import { makeCache } from "../../../src/runtime/cache.ts";
import { apiError, settle, withApi } from "./fake-api.ts";

const PAGES = 20;
const RESYNC_S = 30;

const wait = (seconds: number) =>
  Effect.replicateEffect(Effect.zipRight(TestClock.adjust(2500), settle), seconds / 2.5);

/** A cache of 10,000 objects, from a server that gives lists in pages and ends each watch on time. */
const largeCache = (api) =>
  Effect.gen(function* () {
    for (let n = 0; n < PAGES * PAGE_SIZE; n++) api.put(`o${n}`);
    const kube: any = yield* Kube;
    const server = { pages: 0, endsWatches: true, dropsEvents: false, refusesLaterPage: false };
    const page = (list, items, at: number, count: number) =>
      Effect.suspend(() => {
        server.pages++;
        if (at === 0 || !server.refusesLaterPage)
          return Effect.succeed({ ...list, items, hasMore: at < count - 1 });
        server.refusesLaterPage = false;
        return apiError(410, "Expired");
      });
    const pages = (kind, selection) =>
      Stream.flatMap(kube.pages(kind, selection), (list: any) => {
        const chunks = Arr.chunksOf(list.items, PAGE_SIZE);
        return Stream.paginateEffect(0, (at) =>
          Effect.map(page(list, chunks[at], at, chunks.length), (one: any) => [
            one,
            Arr.get(Arr.range(0, chunks.length - 1), at + 1),
          ]),
        );
      });
    const watch = (kind, selection) =>
      Stream.interruptWhen(
        Stream.filter(kube.watch(kind, selection), () => !server.dropsEvents),
        Effect.andThen(Effect.sleep(1000 * (selection.maxSeconds ?? 290)), () =>
          server.endsWatches ? Effect.void : Effect.never,
        ),
      );
    const cache = yield* Effect.provideService(makeCache(ConfigMap), Kube, { ...kube, pages, watch });
    yield* settle;
    server.pages = 0;
    return { cache, server };
  });

it.effect(
  "at rest, a large cache's list is spread over four minutes",
  withApi(function* (api) {
    const { cache, server } = yield* largeCache(api);
    for (let resync = 0; resync < 9; resync++) {
      server.pages = 0;
      yield* wait(RESYNC_S);
      expect(server.pages).toBeLessThanOrEqual(3);
    }
    expect([cache.listedAt(), api.count("list")]).toEqual([1000 * RESYNC_S, 2]);
  }),
);

const SILENCES = [10, 100, 255].flatMap((seconds) => [
  { seconds, endsWatches: false },
  { seconds, endsWatches: true },
]);

it.effect.each(SILENCES)(
  "a watch that goes silent is healed within two resyncs: %o",
  ({ seconds, endsWatches }) =>
    withApi(function* (api) {
      const { cache, server } = yield* largeCache(api);
      yield* wait(seconds);
      Object.assign(server, { dropsEvents: true, endsWatches });
      api.put("o9999", { data: { n: "2" } });
      api.remove("o1");
      yield* wait(2 * RESYNC_S);
      expect([cache.get("a/o9999").data, cache.get("a/o1")]).toEqual([{ n: "2" }, undefined]);
    })(),
);

it.effect.each([
  ["o600", 2 * RESYNC_S],
  ["o9999", 9 * RESYNC_S + 5],
] as const)("a change of %s that a working watch leaves out is found at its page", ([name, seconds]) =>
  withApi(function* (api) {
    const { cache } = yield* largeCache(api);
    api.silence();
    api.put(name, { data: { n: "2" } });
    api.history.at(-1).object = { metadata: { name: "o0", namespace: "a", resourceVersion: "1" } };
    yield* wait(seconds);
    expect(cache.get(`a/${name}`).data).toEqual({ n: "2" });
  })(),
);

it.effect(
  "a list whose later pages have expired is made again at once",
  withApi(function* (api) {
    const { cache, server } = yield* largeCache(api);
    server.refusesLaterPage = true;
    yield* wait(1.5 * RESYNC_S);
    expect([cache.listedAt(), cache.failure()]).toEqual([42_000, undefined]);
  }),
);

it.effect(
  "a list that someone needs is made at once, and the next is spread again",
  withApi(function* (api) {
    const { cache, server } = yield* largeCache(api);
    cache.wantListAfter(100_000);
    yield* wait(110);
    expect(cache.listedAt()).toBeGreaterThanOrEqual(100_000);
    server.pages = 0;
    yield* wait(2 * RESYNC_S);
    expect(server.pages).toBeLessThanOrEqual(4);
  }),
);

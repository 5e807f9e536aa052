import { expect, it } from "@effect/vitest";
import { Effect } from "effect";
import { Kadmin } from "../../../src/backends/managed/kadmin/kadmin.ts";
import { KDC_CONTAINER } from "../../../src/backends/managed/names.ts";
import { makeReplicaClient } from "../../../src/backends/managed/replicas/client.ts";
import { kdcWith } from "../server/fixtures.ts";

it.effect("once the client is closed, a replica counts as behind, and the caller is not interrupted", () =>
  Effect.gen(function* () {
    const position = { serial: 1, time: 1 };
    const kadmin: any = { openReadOnly: () => Effect.succeed({ position: Effect.succeed(position) }) };
    const replicas = [kdcWith("r0")];
    replicas[0].pod.status.containerStatuses = [{ name: KDC_CONTAINER, state: { running: {} } }];
    const client = yield* makeReplicaClient.pipe(
      Effect.tap((open) =>
        Effect.map(open.behind(replicas, position), (behind) => expect(behind).toEqual([])),
      ),
      Effect.scoped,
      Effect.provideService(Kadmin, kadmin),
    );
    expect(yield* Effect.exit(client.behind(replicas, position))).toMatchObject({
      _tag: "Success",
      value: replicas,
    });
  }),
);

import { expect, it } from "@effect/vitest";
import { Cause, Effect, Redacted } from "effect";
import { supervise } from "../../../src/runtime/pass.ts";
import { Priority } from "../../../src/runtime/priority.ts";
import { loggerLayer } from "../../../src/telemetry/logger.ts";
import { serveProbes } from "../../../src/telemetry/server.ts";

const logged = (level, effect) => {
  const lines = [];
  Effect.runSync(
    Effect.provide(effect, loggerLayer(level, { write: (line) => lines.push(JSON.parse(line)) })),
  );
  return lines;
};

it("a log line is JSON with annotations as fields, from the chosen level up", () => {
  const effect = Effect.annotateLogs(Effect.all([Effect.logDebug("quiet"), Effect.logWarning("loud")]), {
    key: "a/x",
  });
  expect(logged("info", effect)).toEqual([
    { level: "warn", time: expect.any(String), key: "a/x", msg: "loud" },
  ]);
  expect(logged("debug", effect)).toHaveLength(2);
});

it("no object is ever printed", () => {
  const object = { password: "hunter2" };
  const log = Effect.logError("seen", object, Redacted.make("hunter2"), Cause.die(object));
  const [line] = logged("debug", Effect.annotateLogs(log, { object, list: [object] }));
  expect(line.msg).toContain("seen");
  expect(JSON.stringify(line)).not.toContain("hunter2");
});

it.scopedLive("the probes tell alive from ready, and the metrics count passes", () =>
  Effect.gen(function* () {
    const { port, markReady } = yield* serveProbes({ port: 0, host: "127.0.0.1" });
    const get = (path) => Effect.promise(() => fetch(`http://127.0.0.1:${port}${path}`));
    expect([(yield* get("/healthz")).status, (yield* get("/readyz")).status]).toEqual([200, 503]);
    yield* markReady;
    expect((yield* get("/readyz")).status).toBe(200);

    yield* supervise("things", () => Effect.void)("a/x", Priority.Edit);
    const metrics = yield* Effect.andThen(get("/metrics"), (response) => response.text());
    expect(metrics).toContain('controller_runtime_reconcile_total{controller="things",result="success"} 1');
    expect((yield* Effect.flip(serveProbes({ port, host: "127.0.0.1" }))).message).toContain(`port ${port}`);
  }),
);

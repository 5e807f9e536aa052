import { once } from "node:events";
import { connect } from "node:net";
import { expect, it, onTestFinished } from "@effect/vitest";
import { Cause, Effect, Redacted } from "effect";
import { Gauge } from "prom-client";
import { supervise } from "../../../src/runtime/pass.ts";
import { Priority } from "../../../src/runtime/priority.ts";
import { loggerLayer } from "../../../src/telemetry/logger.ts";
import { registry } from "../../../src/telemetry/metrics.ts";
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

it.scopedLive("each path has its status, type and text, whatever the method or the query", () =>
  Effect.gen(function* () {
    const { port } = yield* serveProbes({ port: 0, host: "127.0.0.1" });
    const ask = (path, method = "GET") =>
      Effect.promise(async () => {
        const response = await fetch(`http://127.0.0.1:${port}${path}`, { method });
        return [response.status, response.headers.get("content-type"), await response.text()];
      });
    expect(yield* ask("/healthz?verbose")).toEqual([200, "text/plain", "ok\n"]);
    expect(yield* ask("/healthz", "POST")).toEqual([200, "text/plain", "ok\n"]);
    expect(yield* ask("/healthz", "HEAD")).toEqual([200, "text/plain", ""]);
    expect(yield* ask("/readyz")).toEqual([503, "text/plain", "starting\n"]);
    expect(yield* ask("/healthz/")).toEqual([404, "text/plain", "not found\n"]);
    expect(yield* ask("/metrics")).toEqual([
      200,
      registry.contentType,
      expect.stringContaining("process_cpu"),
    ]);

    const collect = () => Promise.reject(new Error("broken"));
    registry.registerMetric(new Gauge({ name: "broken", help: "Fails.", registers: [], collect }));
    onTestFinished(() => registry.removeSingleMetric("broken"));
    expect(yield* ask("/metrics")).toEqual([500, "text/plain", "a metric could not be collected\n"]);
  }),
);

it.live(
  "a client that never ends its request does not delay the shutdown",
  () =>
    Effect.gen(function* () {
      const { closed } = yield* Effect.gen(function* () {
        const { port } = yield* serveProbes({ port: 0, host: "127.0.0.1" });
        const socket = connect(port, "127.0.0.1");
        // The answer to the first request shows that the server has also read the start of the second.
        socket.write("GET /healthz HTTP/1.1\r\nHost: x\r\n\r\nGET /healthz HTTP/1.1\r\n");
        yield* Effect.promise(() => once(socket, "data"));
        return { closed: once(socket, "close") };
      }).pipe(Effect.scoped);
      expect(yield* Effect.promise(() => closed)).toEqual([false]);
    }),
  4000,
);

import type { FileSystem } from "@effect/platform/FileSystem";
import { Effect, type Scope } from "effect";
import { targetOf } from "../../../backends/managed/pods.ts";
import type { Kube } from "../../../kube/kube.ts";
import type { KubeObject } from "../../../kube/object.ts";
import { SERVER_LABELS, serverLabels } from "../../../telemetry/metrics.ts";
import { scrapedCounter, scrapedGauge } from "../../../telemetry/scraped-gauge.ts";
import { Caches, type OwnedCaches, possibleKdcsOf } from "../caches.ts";
import { keepReadings, type RunningKdc } from "./readings.ts";
import { makeSampler } from "./sampler.ts";

const runningKdcsOf = (owned: OwnedCaches, server: KubeObject): ReadonlyArray<RunningKdc> =>
  possibleKdcsOf(owned, server).flatMap((kdc) => {
    const target = targetOf(kdc);
    const container = kdc.pod?.status?.containerStatuses?.find(({ name }) => name === target?.container);
    const id = `${kdc.pod?.metadata.uid} ${container?.restartCount}`;
    return target ? { id, server: server.metadata, role: kdc.role, target } : [];
  });

const labelsOf = ({ server, target }: RunningKdc) => ({ ...serverLabels(server), kdc: target.pod });

/** Serves what each KDC's pod has counted, and how far each replica is behind, while the scope is open. */
export const exposeKdcMetrics: Effect.Effect<void, never, Caches | Kube | FileSystem | Scope.Scope> =
  Effect.gen(function* () {
    const { servers, owned } = yield* Caches;
    const readings = yield* keepReadings(yield* makeSampler, () =>
      servers.values().flatMap((server) => runningKdcsOf(owned, server)),
    );
    yield* scrapedCounter(
      "krb_operator_kdc_requests_total",
      "Requests that a KDC has answered since its pod was made, without those of its probes and replicas.",
      [...SERVER_LABELS, "kdc", "type", "result"],
      (counter) => {
        for (const { kdc, sample } of readings())
          for (const { count, ...kind } of sample.requests) counter.inc({ ...labelsOf(kdc), ...kind }, count);
      },
    );
    yield* scrapedGauge(
      "krb_operator_replica_lag_seconds",
      "For how long a replica has lacked an update that the primary has, or 0.",
      [...SERVER_LABELS, "kdc"],
      (gauge) => {
        for (const { kdc, lag } of readings())
          if (lag.seconds !== undefined) gauge.set(labelsOf(kdc), lag.seconds);
      },
    );
  });

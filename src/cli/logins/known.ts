import type { FileSystem } from "@effect/platform/FileSystem";
import { Array as Arr, Effect } from "effect";
import type { StoredKrbServer } from "../../api/krb-server.ts";
import type { Kube } from "../../kube/kube.ts";
import { keyOf } from "../../kube/object.ts";
import { progress } from "../output.ts";
import { readDatabase } from "../realm/database.ts";
import type { KdcPod } from "../realm/kdcs.ts";
import type { Server } from "../realm/server.ts";
import { asLogged } from "./log-line.ts";
import { readPods, restartNoteOf } from "./pods.ts";
import type { Failure, Known } from "./report.ts";
import type { Series } from "./series.ts";

const MAX_WORKLOADS = 20;

const without =
  (what: string) =>
  ({ message }: { readonly message: string }) =>
    Effect.as(progress(`${what} are not shown. ${message}`), []);

/** Reads the database and the clients' pods. The logs are of use without either, so a failure is only said. */
export const readKnown = (
  server: Server,
  kdcs: ReadonlyArray<KdcPod>,
  series: ReadonlyArray<Series>,
  now: number,
): Effect.Effect<Known, never, Kube | FileSystem> =>
  Effect.gen(function* () {
    const { realm } = server.spec;
    const all = yield* readDatabase(kdcs, realm).pipe(
      Effect.map(({ entries }) => entries),
      Effect.catchAll(without("Owners and key versions")),
    );
    // Long names that begin alike are the same in the log, so it does not say whose they are.
    const alike = Object.values(Arr.groupBy(all, ({ name }) => `${asLogged(name, realm)}@`));
    const entries = new Map(
      alike.flatMap(([entry, other]) => (other ? [] : [[asLogged(entry.name, realm), entry] as const])),
    );

    const owners = series.flatMap(({ client = "" }) => entries.get(client)?.state?.namespace ?? []);
    const pods = yield* readPods(new Set(series.map(({ address }) => address)), [
      server.namespace,
      ...owners,
    ]).pipe(
      Effect.tap(({ isComplete }) =>
        isComplete
          ? Effect.void
          : progress("You may not list pods in all namespaces, so some clients may have only an address."),
      ),
      Effect.map(({ items }) => items),
      Effect.catchAll(without("The clients' pods")),
    );
    return { server: server.stored as StoredKrbServer, entries, pods, now };
  });

/** Adds what the restart controller has noted to the evidence of the newest failures that probably have an old key. */
export const withRestartNotes = (
  failures: ReadonlyArray<Failure>,
  { pods }: Known,
): Effect.Effect<ReadonlyArray<Failure>, never, Kube> => {
  const chosen = failures.filter(({ oldKey }) => oldKey?.certainty === "probable").slice(0, MAX_WORKLOADS);
  return Effect.forEach(failures, (failure) => {
    const { oldKey } = failure;
    const pod = chosen.includes(failure) && pods.find(({ metadata }) => keyOf(metadata) === failure.pod);
    if (!pod || !oldKey) return Effect.succeed(failure);
    return Effect.map(restartNoteOf(pod), (note) =>
      note ? { ...failure, oldKey: { ...oldKey, evidence: [...oldKey.evidence, note] } } : failure,
    );
  });
};

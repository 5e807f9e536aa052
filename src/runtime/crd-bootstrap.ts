import { Data, Effect, Schedule } from "effect";
import type { KubeError } from "../kube/errors.ts";
import { CustomResourceDefinition, type Kind } from "../kube/kind.ts";
import { Kube } from "../kube/kube.ts";
import { revisionOf } from "./crd.ts";

export class CrdError extends Data.TaggedError("CrdError")<{ readonly message: string }> {}

const polling = Schedule.spaced("250 millis").pipe(Schedule.upTo("30 seconds"));

const install = (crd: CustomResourceDefinition) =>
  Effect.gen(function* () {
    const kube = yield* Kube;
    const { name, annotations } = crd.metadata;
    const present = yield* kube.get(CustomResourceDefinition, { name });
    if (present && revisionOf(present) >= revisionOf(crd)) return;
    if (present) {
      const metadata = {
        ...present.metadata,
        annotations: { ...present.metadata.annotations, ...annotations },
      };
      yield* kube.replace(CustomResourceDefinition, { ...crd, metadata });
    } else {
      yield* kube.create(CustomResourceDefinition, crd);
    }
    yield* Effect.logInfo(`${present ? "Upgraded" : "Created"} the CRD ${name}`);
  }).pipe(
    // Another replica may be doing the same.
    Effect.retry({ while: (error) => error.status === 409, times: 3 }),
  );

/** Discovery lists a kind once its CRD is established, and needs no permission. */
const isServed = ({ spec }: CustomResourceDefinition) =>
  Effect.gen(function* () {
    const kinds = yield* (yield* Kube).discover(`${spec.group}/${spec.versions[0]?.name}`);
    return kinds.some(({ plural }) => plural === spec.names.plural);
  });

const ensureCrd = (crd: CustomResourceDefinition, manage: boolean) =>
  Effect.gen(function* () {
    const { name } = crd.metadata;
    const obstacle = manage
      ? yield* Effect.catchIf(
          Effect.as(install(crd), undefined),
          (error) => error.status === 403,
          (error) => Effect.succeed(`this account may not ${error.verb} ${error.resource}`),
        )
      : "managing CRDs is switched off";

    if (obstacle === undefined) {
      if (yield* Effect.repeat(isServed(crd), { until: Boolean, schedule: Schedule.passthrough(polling) }))
        return;
      const message = `The CRD ${name} is not established after 30 s. See kubectl describe crd ${name}.`;
      return yield* new CrdError({ message });
    }
    if (yield* isServed(crd)) return yield* Effect.logInfo(`Using the CRD ${name} as it is: ${obstacle}`);
    return yield* new CrdError({
      message: `The CRD ${name} is not installed, and ${obstacle}. Ask a cluster administrator to apply it.`,
    });
  });

const isTransient = (error: CrdError | KubeError): boolean =>
  error._tag === "KubeError" && (error.status === 0 || error.status === 429 || error.status >= 500);

const retries = { while: isTransient, schedule: Schedule.spaced("1 second"), times: 10 };

export interface CrdOptions {
  readonly manage: boolean;
  /** Kinds without which the operator can still do the rest of its work. */
  readonly optional?: ReadonlyArray<Kind>;
}

/** Creates or upgrades the CRDs, never downgrades one, and ends when all are served or are `optional`. */
export const ensureCrds = (
  crds: ReadonlyArray<CustomResourceDefinition>,
  { manage, optional = [] }: CrdOptions,
): Effect.Effect<void, CrdError | KubeError, Kube> =>
  Effect.forEach(
    crds,
    (crd) =>
      Effect.catchIf(
        Effect.retry(ensureCrd(crd, manage), retries),
        (error) => error._tag === "CrdError" && optional.some(({ kind }) => kind === crd.spec.names.kind),
        ({ message }) => Effect.logWarning(`${message} Until then, no ${crd.spec.names.kind} is served.`),
      ),
    { concurrency: "unbounded", discard: true },
  );

import { Array as Arr, Clock, Effect, Either } from "effect";
import type { KubeError } from "../../../kube/errors.ts";
import type { Verdict } from "../../../lifecycle/decide.ts";
import type { BackendError } from "../../../realm/backend.ts";
import type { Desk } from "../directory.ts";
import type { Frame } from "../secrets/render.ts";
import { tenureOf } from "../secrets/tenure.ts";
import { heldBy, secretsOf } from "../world.ts";
import { type Admission, type Applicant, failing, type Line, type Target, verdictProblem } from "./admit.ts";
import type { Pass } from "./context.ts";
import { publish, writesFor } from "./publish.ts";

// New Secrets go in groups, so that the API server takes one while the KDC works on the next.
const GROUP = 100;
const GROUPS_AT_ONCE = 3;

/** What became of an object's entries. */
export interface Delivery {
  readonly lines: Array<Line>;
  readonly verdicts: Map<string, Verdict>;
  readonly changed: Set<string>;
  wrote: boolean;
  /** The object changed meanwhile, so nothing more was written. Its next pass is already queued. */
  overtaken: boolean;
}

export interface Consignment {
  readonly desk: Desk;
  readonly who: Applicant;
  readonly admission: Admission;
  readonly frame: Frame;
  readonly isCurrent: () => boolean;
}

/** A name that was refused and that the KDC lacks needs no decision, however many of them a tenant lists. */
const namesIn = ({ realm }: Desk, targets: ReadonlyArray<Target>): ReadonlyArray<string> =>
  targets.flatMap(({ lines }) =>
    lines.flatMap(({ name, outcome }) =>
      Either.isRight(outcome) || realm.backend.principals.has(name) ? [name] : [],
    ),
  );

/** Secrets of the object that no entry names any more. */
const leftovers = ({ world, key }: Pass, { admission, who }: Consignment): ReadonlyArray<Target> => {
  const named = new Set(admission.targets.map(({ name }) => name));
  return secretsOf(world, key)
    .filter(({ metadata }) => !named.has(metadata.name))
    .filter((secret) => tenureOf(secret.metadata.name, secret, who.claimant)._tag === "Ours")
    .map((existing) => ({ name: existing.metadata.name, existing, tenure: "Ours", lines: [] }));
};

/** The KDC first, then the Secrets. Old Secrets change last, so a principal that moves is always in one. */
export const deliver = (
  pass: Pass,
  consignment: Consignment,
): Effect.Effect<Delivery, KubeError | BackendError> =>
  Effect.gen(function* () {
    const {
      desk,
      who,
      admission: { targets, origins },
      frame,
      isCurrent,
    } = consignment;
    const delivery: Delivery = {
      lines: [],
      verdicts: new Map(),
      changed: new Set(),
      wrote: false,
      overtaken: false,
    };

    const round = (group: ReadonlyArray<Target>, names: ReadonlyArray<string>) =>
      Effect.gen(function* () {
        const { verdicts, changed } = yield* desk.converge({
          names,
          origins,
          by: pass.key,
          urgent: pass.urgent,
        });
        for (const [name, verdict] of verdicts) delivery.verdicts.set(name, verdict);
        for (const name of changed) delivery.changed.add(name);
        if (changed.size > 0) yield* desk.realm.backend.replicated;
        if ((delivery.overtaken ||= !isCurrent())) return;

        const judged = group.map((target) => ({
          ...target,
          lines: target.lines.map((line) =>
            failing(line, verdictProblem(who, line, verdicts.get(line.name))),
          ),
        }));
        const known = [...delivery.lines, ...judged.flatMap(({ lines }) => lines)];
        const failed = new Set(known.filter((line) => Either.isLeft(line.outcome)).map(({ name }) => name));
        const at = {
          keys: frame.keys,
          namespace: frame.namespace,
          verdicts,
          now: yield* Clock.currentTimeMillis,
        };
        const writes = writesFor(judged, failed, frame, at);
        const refused =
          writes.length > 0
            ? yield* Effect.zipRight(desk.realm.backend.replicated, publish(pass, frame.keys, writes))
            : undefined;
        delivery.wrote ||= writes.length > 0;
        for (const { name, lines } of judged)
          delivery.lines.push(...lines.map((line) => failing(line, refused?.get(name))));
      });

    const [old, fresh] = Arr.partition(targets, ({ existing }) => existing === undefined);
    const last = [...old, ...leftovers(pass, consignment)];
    const imported = [...origins].flatMap(([name, origin]) => (origin.imported ? [name] : []));
    const rest = [...namesIn(desk, last), ...imported, ...heldBy(desk, pass.key)];
    const groups = Arr.chunksOf(fresh, GROUP);
    yield* Effect.forEach(groups, (group) => round(group, namesIn(desk, group)), {
      concurrency: groups.length > 1 ? GROUPS_AT_ONCE : 1,
      discard: true,
    });
    if (rest.length > 0 || last.length > 0) yield* round(last, rest);
    return delivery;
  });

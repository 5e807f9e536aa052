import { Effect } from "effect";
import type { KubeError } from "../../kube/errors.ts";
import { isForbidden } from "../status/servers.ts";

export interface Visible<A> {
  readonly items: ReadonlyArray<A>;
  /** Whether it covers all namespaces. */
  readonly isComplete: boolean;
  /** Those of the given namespaces that may not be read. */
  readonly forbidden: ReadonlyArray<string>;
}

/** Lists in all namespaces. Someone who may not do that gets what they may see in `namespaces`. */
export const listVisible = <A, E, R>(
  list: (namespace?: string) => Effect.Effect<ReadonlyArray<A>, KubeError, R>,
  namespaces: Effect.Effect<Iterable<string>, E>,
): Effect.Effect<Visible<A>, KubeError | E, R> => {
  const unlessForbidden = (namespace?: string) =>
    Effect.catchIf(list(namespace), isForbidden, () => Effect.succeed(undefined));
  return Effect.gen(function* () {
    const all = yield* unlessForbidden();
    if (all) return { items: all, isComplete: true, forbidden: [] };
    const distinct = [...new Set(yield* namespaces)].sort();
    const lists = yield* Effect.forEach(distinct, (name) => unlessForbidden(name), { concurrency: 8 });
    return {
      items: lists.flatMap((items) => items ?? []),
      isComplete: false,
      forbidden: distinct.filter((_, at) => !lists[at]),
    };
  });
};

const MAX_NAMED = 5;

/** Such as `a, b and 7 more`. */
export const someOf = (names: ReadonlyArray<string>, most = MAX_NAMED): string =>
  names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");

import { Effect } from "effect";
import { namesOf, REALM_ID_ANNOTATION } from "../backends/managed/names.ts";
import type { KubeError } from "../kube/errors.ts";
import { StatefulSet } from "../kube/kind.ts";
import { Kube } from "../kube/kube.ts";
import type { Ref } from "../kube/object.ts";

export const findPrimarySet = ({
  namespace,
  name,
}: Ref): Effect.Effect<StatefulSet | undefined, KubeError, Kube> =>
  Effect.flatMap(Kube, (kube) => kube.get(StatefulSet, { namespace, name: namesOf(name).primary }));

/** The identity of the realm that a server runs, found without reading its realm Secret. */
export const findRealmId = (server: Ref): Effect.Effect<string | undefined, KubeError, Kube> =>
  Effect.map(
    findPrimarySet(server),
    (set) => set?.spec?.template.metadata?.annotations?.[REALM_ID_ANNOTATION],
  );

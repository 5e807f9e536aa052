import { Effect } from "effect";
import type { KubeError } from "../../kube/errors.ts";
import type { Kind } from "../../kube/kind.ts";
import { Kube } from "../../kube/kube.ts";
import type { KubeObject } from "../../kube/object.ts";

/** Quotas are checked last, so an object that is `OverQuota` has passed all else. */
export type DryRun<A> =
  | { readonly _tag: "Admitted"; readonly object: A }
  | { readonly _tag: "OverQuota" | "Refused" | "NotPermitted"; readonly error: KubeError };

/** RBAC, quotas and policies all answer with 403, so only the text tells them apart. */
const causeOf = ({ status, reason, message }: KubeError) => {
  if (![400, 403, 422].includes(status) || reason === "NamespaceTerminating") return undefined;
  if (message.includes("cannot create resource")) return "NotPermitted";
  return message.includes("is forbidden: exceeded quota: ") ? "OverQuota" : "Refused";
};

/** Asks whether an object would be created. It goes by another name, since its own may be in use. */
export const dryRun = <A extends KubeObject>(
  kind: Kind<A>,
  object: A,
): Effect.Effect<DryRun<A>, KubeError, Kube> => {
  const metadata = { ...object.metadata, name: `${object.metadata.name}-dry-run` };
  return Effect.flatMap(Kube, (kube) => kube.create(kind, { ...object, metadata }, { dryRun: true })).pipe(
    Effect.map((admitted): DryRun<A> => ({ _tag: "Admitted", object: admitted })),
    Effect.catchAll((error) => {
      // Admission comes before the name is checked.
      if (error.reason === "AlreadyExists") return Effect.succeed<DryRun<A>>({ _tag: "Admitted", object });
      const _tag = causeOf(error);
      return _tag ? Effect.succeed<DryRun<A>>({ _tag, error }) : error;
    }),
  );
};

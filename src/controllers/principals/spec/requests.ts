import { createHash } from "node:crypto";
import type { StoredPrincipals } from "../../../api/principals.ts";
import { type Requests, requestsOf } from "../../../api/requests.ts";
import type { KeytabSecret } from "../secrets/keytab-secret.ts";

/**
 * The texts that were last handled, from the status, or else from a Secret that this same object wrote. With
 * neither the object is new, and the annotations that it was created with count as handled.
 */
export const handledRequestsOf = (
  object: StoredPrincipals,
  secrets: () => ReadonlyArray<KeytabSecret>,
): Requests => {
  const { status, metadata } = object;
  if (status?.observedGeneration !== undefined) {
    return { rotate: status.rotation?.lastHandledRotate, rekey: status.rotation?.lastHandledRekey };
  }
  const own = secrets().find(
    ({ secret }) => secret.metadata.creationTimestamp! >= metadata.creationTimestamp!,
  );
  return own?.header?.handled ?? requestsOf(object);
};

/** The kinds of request whose annotation an edit has set to the text that was handled last. */
export const repeatedRequests = (
  before: StoredPrincipals,
  after: StoredPrincipals,
): ReadonlyArray<keyof Requests> => {
  if (before.status?.observedGeneration === undefined) return [];
  const [was, requested, handled] = [
    requestsOf(before),
    requestsOf(after),
    handledRequestsOf(before, () => []),
  ];
  return (["rotate", "rekey"] as const).filter(
    (kind) =>
      requested[kind] !== undefined && requested[kind] !== was[kind] && requested[kind] === handled[kind],
  );
};

/** A token for each open request. The KDC stores it in the write that changes the key, so a request acts once. */
export const tokensOf = (object: StoredPrincipals, secrets: () => ReadonlyArray<KeytabSecret>): Requests => {
  const requested = requestsOf(object);
  if (requested.rotate === undefined && requested.rekey === undefined) return requested;
  const handled = handledRequestsOf(object, secrets);
  const token = (kind: keyof Requests): string | undefined =>
    requested[kind] === undefined || requested[kind] === handled[kind]
      ? undefined
      : createHash("sha256")
          .update(`${kind}/${object.metadata.name}/${requested[kind]}`)
          .digest("base64url")
          .slice(0, 11);
  return { rotate: token("rotate"), rekey: token("rekey") };
};

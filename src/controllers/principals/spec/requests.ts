import { isDeepStrictEqual } from "node:util";
import { Struct } from "effect";
import { RESET_ANNOTATION, ROTATE_ANNOTATION } from "../../../api/names.ts";
import type { StoredPrincipals } from "../../../api/principals.ts";
import { type Requests, requestsOf, requestToken } from "../../../api/requests.ts";
import { type Resets, resetsOf, resetToken } from "../../../api/resets.ts";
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

/** A rotation takes minutes anyway, so a request for thousands must not delay an edit that revokes. */
export const onlyRequestsRotation = (before: StoredPrincipals, after: StoredPrincipals): boolean => {
  const rest = ({ metadata: { uid, generation, labels, annotations } }: StoredPrincipals) => [
    uid,
    generation,
    labels,
    Struct.omit(annotations ?? {}, ROTATE_ANNOTATION),
  ];
  return (
    requestsOf(before).rotate !== requestsOf(after).rotate && isDeepStrictEqual(rest(before), rest(after))
  );
};

/** A token for each open request. */
export const tokensOf = (object: StoredPrincipals, secrets: () => ReadonlyArray<KeytabSecret>): Requests => {
  const requested = requestsOf(object);
  if (requested.rotate === undefined && requested.rekey === undefined) return requested;
  const handled = handledRequestsOf(object, secrets);
  const token = (kind: keyof Requests): string | undefined =>
    requested[kind] === undefined || requested[kind] === handled[kind]
      ? undefined
      : requestToken(kind, object.metadata.name, requested[kind]);
  return { rotate: token("rotate"), rekey: token("rekey") };
};

/** Each principal's claim asks, so a long annotation is parsed once for each version of its object. */
const parsedResets = new WeakMap<StoredPrincipals, Resets>();

export const resetTokenOf = (object: StoredPrincipals, principal: string): string | undefined => {
  if (object.metadata.annotations?.[RESET_ANNOTATION] === undefined) return undefined;
  if (!parsedResets.has(object)) parsedResets.set(object, resetsOf(object));
  const text = parsedResets.get(object)!.get(principal);
  return text === undefined ? undefined : resetToken(principal, text);
};

import { createHash } from "node:crypto";
import { REKEY_ANNOTATION, ROTATE_ANNOTATION } from "../../../api/names.ts";
import type { StoredPrincipals } from "../../../api/principals.ts";
import type { Secret } from "../../../kube/kind.ts";
import { recordHeaderOf } from "../secrets/record.ts";

/** Texts of the two request annotations. */
export interface Requests {
  readonly rotate?: string;
  readonly rekey?: string;
}

const MAX_TEXT = 256;

const shortened = (text: string | undefined): string | undefined =>
  text === undefined || text.length <= MAX_TEXT
    ? text || undefined
    : createHash("sha256").update(text).digest("hex");

export const requestsOf = ({ metadata: { annotations } }: StoredPrincipals): Requests => ({
  rotate: shortened(annotations?.[ROTATE_ANNOTATION]),
  rekey: shortened(annotations?.[REKEY_ANNOTATION]),
});

/** By the status, else by a Secret that this very object wrote. With neither it is new, and nothing acts. */
export const handledRequestsOf = (
  object: StoredPrincipals,
  secrets: () => ReadonlyArray<Secret>,
): Requests => {
  const { status, metadata } = object;
  if (status?.observedGeneration !== undefined) {
    return { rotate: status.rotation?.lastHandledRotate, rekey: status.rotation?.lastHandledRekey };
  }
  const own = secrets().find((secret) => secret.metadata.creationTimestamp! >= metadata.creationTimestamp!);
  return (own && recordHeaderOf(own)?.handled) ?? requestsOf(object);
};

/** The kinds of request whose annotation an edit has set to the text that was handled last. */
export const repeatedRequests = (
  before: StoredPrincipals,
  after: StoredPrincipals,
): ReadonlyArray<keyof Requests> => {
  if (before.status?.observedGeneration === undefined) return [];
  const [was, asked, handled] = [requestsOf(before), requestsOf(after), handledRequestsOf(before, () => [])];
  return (["rotate", "rekey"] as const).filter(
    (kind) => asked[kind] !== undefined && asked[kind] !== was[kind] && asked[kind] === handled[kind],
  );
};

/** A token for each open request. It is stored with the keys that the request changes. */
export const tokensOf = (object: StoredPrincipals, secrets: () => ReadonlyArray<Secret>): Requests => {
  const asked = requestsOf(object);
  if (asked.rotate === undefined && asked.rekey === undefined) return asked;
  const handled = handledRequestsOf(object, secrets);
  const token = (kind: keyof Requests): string | undefined =>
    asked[kind] === undefined || asked[kind] === handled[kind]
      ? undefined
      : createHash("sha256")
          .update(`${kind}/${object.metadata.name}/${asked[kind]}`)
          .digest("base64url")
          .slice(0, 11);
  return { rotate: token("rotate"), rekey: token("rekey") };
};

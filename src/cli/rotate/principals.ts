import { millis } from "../../api/fields.ts";
import type { StoredPrincipals } from "../../api/principals.ts";
import { DEFAULT_PROPAGATION_DELAY } from "../../api/rotation.ts";
import { keyOf } from "../../kube/object.ts";
import { specOf } from "../status/report.ts";

const GRACE_MS = 5 * 60_000;

export const SUSPENDED = "The object is suspended, so nothing happens until it is resumed.";

/** It covers both waits of KeepType, which the server's kind, its defaults or a sharer may have chosen. */
export const defaultTimeout = (object: StoredPrincipals): number => {
  const delay = object.status?.rotation?.propagationDelay ?? specOf(object)?.rotation.propagationDelay;
  return 2 * millis(delay ?? DEFAULT_PROPAGATION_DELAY) + GRACE_MS;
};

/** Why no request can be made yet: the operator ignores one that is already there when it first creates the keys. */
export const tooEarlyFor = ({ metadata, status }: StoredPrincipals): string | undefined =>
  status?.observedGeneration === undefined
    ? `The operator has not seen Principals ${keyOf(metadata)} yet. Wait until it is Ready.`
    : undefined;

/** Whether a request that is done left every key as it was. */
export const changedNoKey = (before: StoredPrincipals, after: StoredPrincipals, request: string): boolean => {
  const lastTime = after.status?.rotation?.lastTime ?? "";
  // Times are in whole seconds, so an unchanged time proves nothing if it is the request's own second.
  return lastTime === (before.status?.rotation?.lastTime ?? "") && lastTime < request.replace(/-\w+$/, "");
};

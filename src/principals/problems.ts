import type { Problem } from "../api/principals.ts";

/** Why an entry is not served. The message continues "Entry NAME: ". */
export interface Cause {
  readonly reason: string;
  readonly message: string;
}

/** These end by themselves when something appears. All others need a person. */
const WAITS = new Set(["PasswordNotFound", "StatefulSetNotFound", "NamespaceNotFound", "ServerNotReady"]);

export const needsPerson = (cause: Cause): boolean => !WAITS.has(cause.reason);

export const invalid = (message: string): Cause => ({ reason: "InvalidSpec", message });

export const notGranted = (server: string, namespace: string): Cause => ({
  reason: "NotGranted",
  message: `KrbServer ${server} does not grant this name to namespace ${namespace}. Ask its owner to add it to spec.grants.`,
});

export const SERVER_NOT_READY: Cause = {
  reason: "ServerNotReady",
  message: "the KrbServer is not ready, or has just changed.",
};

const MAX_NAME = 300;

export const problemOf = (entry: string, { reason, message }: Cause): Problem => ({
  name: entry.slice(0, MAX_NAME),
  reason,
  message,
});

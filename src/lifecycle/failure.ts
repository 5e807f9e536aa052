import type { Problem } from "../api/principals.ts";

/** Why an entry is not served. The message continues "Entry NAME: ". */
export interface Failure {
  readonly reason: string;
  readonly message: string;
}

/** These end by themselves when something appears. All others need a person. */
const WAITS = new Set(["PasswordNotFound", "StatefulSetNotFound", "NamespaceNotFound", "ServerNotReady"]);

export const needsPerson = (cause: Failure): boolean => !WAITS.has(cause.reason);

export const invalid = (message: string): Failure => ({ reason: "InvalidSpec", message });

export const notGranted = (server: string, namespace: string): Failure => ({
  reason: "NotGranted",
  message: `KrbServer ${server} does not grant this name to namespace ${namespace}. Ask its owner to add it to spec.grants.`,
});

export const SERVER_NOT_READY: Failure = {
  reason: "ServerNotReady",
  message: "the KrbServer is not ready, or has just changed.",
};

const MAX_NAME = 300;

export const problemOf = (entry: string, { reason, message }: Failure): Problem => ({
  name: entry.slice(0, MAX_NAME),
  reason,
  message,
});

/** Why an entry of a Principals is not served. The message continues "Entry NAME: ". */
export interface Failure {
  readonly reason: string;
  readonly message: string;
}

export const invalid = (message: string): Failure => ({ reason: "InvalidSpec", message });

export const notGranted = (server: string, namespace: string): Failure => ({
  reason: "NotGranted",
  message: `KrbServer ${server} does not grant this name to namespace ${namespace}. Ask its owner to add it to spec.grants.`,
});

export const SERVER_NOT_READY: Failure = {
  reason: "ServerNotReady",
  message: "the KrbServer is not ready, or has just changed.",
};

import { type ServerKey, serverTitle } from "../api/servers.ts";

/** Why an entry of a Principals is not served. The message continues "Entry NAME: ". */
export interface Failure {
  readonly reason: string;
  readonly message: string;
}

export const invalid = (message: string): Failure => ({ reason: "InvalidSpec", message });

export const unsupported = (message: string): Failure => ({ reason: "Unsupported", message });

export const notGranted = (server: ServerKey, namespace: string): Failure => ({
  reason: "NotGranted",
  message: `${serverTitle(server)} does not grant this name to namespace ${namespace}. Ask its owner to add it to spec.grants.`,
});

export const SERVER_NOT_READY: Failure = {
  reason: "ServerNotReady",
  message: "the server is not ready, or has just changed.",
};

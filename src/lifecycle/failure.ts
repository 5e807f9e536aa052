import { type ServerKey, serverTitle } from "../api/servers.ts";

/** Why an entry of a Principals is not served. The message continues "Entry NAME: ". */
export interface Failure {
  readonly reason: string;
  readonly message: string;
}

export const invalid = (message: string): Failure => ({ reason: "InvalidSpec", message });

export const unsupported = (message: string): Failure => ({ reason: "Unsupported", message });

/** A status repeats this message for up to 20 entries. */
const MAX_PATTERNS_LENGTH = 1000;

const listed = (patterns: ReadonlyArray<string>): string => {
  let length = 0;
  const shown = patterns.filter((pattern) => (length += pattern.length + 2) <= MAX_PATTERNS_LENGTH);
  return (
    shown.join(", ") + (shown.length < patterns.length ? ` and ${patterns.length - shown.length} more` : "")
  );
};

/** `patterns` are those of the names that the namespace may claim. */
export const notGranted = (
  server: ServerKey,
  namespace: string,
  patterns: ReadonlyArray<string> = [],
): Failure => {
  const others = patterns.length > 0 ? `may claim ${listed(patterns)}` : "may claim no name there";
  return {
    reason: "NotGranted",
    message: `${serverTitle(server)} does not grant this name to namespace ${namespace}. Ask its owner to add it to spec.grants. The namespace ${others}.`,
  };
};

export const SERVER_NOT_READY: Failure = {
  reason: "ServerNotReady",
  message: "the server is not ready, or has just changed.",
};

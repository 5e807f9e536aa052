import { Either } from "effect";
import { reservedKeyIn } from "../api/names.ts";
import { isRealmName } from "../api/server-fields.ts";
import { keyPath, pathsProblem, settingsProblem } from "../kerberos/client-settings.ts";
import { parseRotation } from "../realm/rotation-settings.ts";
import { Stall } from "../runtime/errors.ts";
import type { Server } from "./server.ts";

export const invalidSpec = (problem: string): Stall =>
  new Stall({ reason: "InvalidSpec", message: `${problem}.` });

// Kubernetes appends 11 characters to NAME-replica, and the result must fit a label.
const MAX_NAME_LENGTH = 44;

const nameProblem = (server: string): string | undefined =>
  server.length <= MAX_NAME_LENGTH && /^[a-z]([-a-z0-9]*[a-z0-9])?$/.test(server)
    ? undefined
    : `metadata.name must start with a letter, and have at most ${MAX_NAME_LENGTH} lower-case letters, digits and -`;

const clientConfigProblem = (spec: Server["spec"]): string | undefined => {
  const { realm, clientConfig = {} } = spec;
  for (const field of ["capaths", "realms"] as const) {
    const key = Object.keys(clientConfig[field] ?? {}).find((name) => !isRealmName(name));
    if (key !== undefined) return `${keyPath(field, key)} must have a realm's name as its key`;
  }
  const trusts = "trusts" in spec ? (spec.trusts ?? []) : [];
  const listed = [realm, ...trusts.map((trust) => trust.realm)];
  const repeated = Object.keys(clientConfig.realms ?? {}).find((name) => listed.includes(name));
  if (repeated) {
    const which = "kdcs" in spec ? "this realm" : "this realm or one of spec.trusts";
    return `${keyPath("realms", repeated)} is ${which}, whose KDCs are known. Remove it`;
  }
  return settingsProblem(clientConfig) ?? pathsProblem(realm, clientConfig.capaths);
};

const commonProblem = (spec: Server["spec"]): string | undefined => {
  const reserved = reservedKeyIn(spec.inheritedMetadata ?? {});
  if (reserved) return `spec.inheritedMetadata sets ${reserved}, which belongs to the operator`;
  const rotation = parseRotation(spec.defaults?.rotation);
  if (Either.isLeft(rotation)) return `spec.defaults.rotation.${rotation.left}`;
  const setting = clientConfigProblem(spec);
  return setting && `spec.clientConfig.${setting}`;
};

/** Makes the checks that the schema cannot. `ownProblem` makes those that only one kind of server needs. */
export const validator =
  <A extends Server>(ownProblem: (spec: A["spec"]) => string | undefined) =>
  (server: A): Either.Either<A, Stall> => {
    const problem =
      nameProblem(server.metadata.name) ?? ownProblem(server.spec) ?? commonProblem(server.spec);
    return problem ? Either.left(invalidSpec(problem)) : Either.right(server);
  };

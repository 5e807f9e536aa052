import { isIP } from "node:net";
import { Either } from "effect";
import {
  decodeKrbServerSpec,
  type KrbServer,
  type KrbServerSpec,
  type StoredKrbServer,
} from "../../api/krb-server.ts";
import { reservedKeyIn } from "../../api/names.ts";
import { isRealmName } from "../../api/server-fields.ts";
import { nameProblem } from "../../backends/managed/names.ts";
import { keyPath, pathsProblem, settingsProblem } from "../../kerberos/client-settings.ts";
import { parseRotation } from "../../realm/rotation-settings.ts";
import { Stall } from "../../runtime/errors.ts";

const clientConfigProblem = ({
  realm,
  trusts = [],
  clientConfig = {},
}: KrbServerSpec): string | undefined => {
  for (const field of ["capaths", "realms"] as const) {
    const key = Object.keys(clientConfig[field] ?? {}).find((name) => !isRealmName(name));
    if (key !== undefined) return `${keyPath(field, key)} must have a realm's name as its key`;
  }
  const listed = [realm, ...trusts.map((trust) => trust.realm)];
  const repeated = Object.keys(clientConfig.realms ?? {}).find((name) => listed.includes(name));
  if (repeated) {
    return `${keyPath("realms", repeated)} is this realm or one of spec.trusts, whose KDCs are known. Remove it`;
  }
  return settingsProblem(clientConfig) ?? pathsProblem(realm, clientConfig.capaths);
};

const specProblem = (spec: KrbServerSpec): string | undefined => {
  const { realm, trusts = [], inheritedMetadata = {}, defaults, external } = spec;
  const own = trusts.findIndex((trust) => trust.realm === realm);
  if (own >= 0) return `spec.trusts[${own}].realm must be another realm than this one`;
  const reserved = reservedKeyIn(inheritedMetadata);
  if (reserved) return `spec.inheritedMetadata sets ${reserved}, which belongs to the operator`;
  const rotation = parseRotation(defaults?.rotation);
  if (Either.isLeft(rotation)) return `spec.defaults.rotation.${rotation.left}`;
  if (external?.loadBalancerIP !== undefined && !isIP(external.loadBalancerIP)) {
    return "spec.external.loadBalancerIP must be an IP address";
  }
  const setting = clientConfigProblem(spec);
  return setting && `spec.clientConfig.${setting}`;
};

const invalid = (problem: string): Stall => new Stall({ reason: "InvalidSpec", message: `${problem}.` });

export const decodeServer = ({ metadata, spec }: StoredKrbServer): Either.Either<KrbServer, Stall> =>
  Either.mapBoth(decodeKrbServerSpec(spec), { onLeft: invalid, onRight: (spec) => ({ metadata, spec }) });

/** Makes the checks that the schema cannot. */
export const validate = (server: KrbServer): Either.Either<KrbServer, Stall> => {
  const problem = nameProblem(server.metadata.name) ?? specProblem(server.spec);
  return problem ? Either.left(invalid(problem)) : Either.right(server);
};

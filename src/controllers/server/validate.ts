import { isIP } from "node:net";
import { Either } from "effect";
import {
  decodeKrbServerSpec,
  type KrbServer,
  type KrbServerSpec,
  type StoredKrbServer,
} from "../../api/krb-server.ts";
import { isReserved, parseName } from "../../kerberos/names.ts";
import { parseRotation } from "../../realm/rotation-settings.ts";
import type { Stall } from "../../runtime/errors.ts";
import { invalidSpec, validator } from "../../servers/validate.ts";

const adminProblem = ({ realm, admins = [] }: KrbServerSpec): string | undefined =>
  admins.flatMap(({ principal }, at) => {
    const reserved = isReserved(principal) ? "is a name that the realm itself uses" : undefined;
    const problem = Either.getOrElse(Either.flip(parseName(principal, realm)), () => reserved);
    return problem ? `spec.admins[${at}].principal ${problem}` : [];
  })[0];

const specProblem = (spec: KrbServerSpec): string | undefined => {
  const { realm, trusts = [], external, rotation } = spec;
  const schedule = parseRotation(rotation);
  if (Either.isLeft(schedule)) return `spec.rotation.${schedule.left}`;
  const own = trusts.findIndex((trust) => trust.realm === realm);
  if (own >= 0) return `spec.trusts[${own}].realm must be another realm than this one`;
  return external?.loadBalancerIP !== undefined && !isIP(external.loadBalancerIP)
    ? "spec.external.loadBalancerIP must be an IP address"
    : adminProblem(spec);
};

export const decodeServer = ({ metadata, spec }: StoredKrbServer): Either.Either<KrbServer, Stall> =>
  Either.mapBoth(decodeKrbServerSpec(spec), { onLeft: invalidSpec, onRight: (spec) => ({ metadata, spec }) });

export const validate = validator<KrbServer>(specProblem);

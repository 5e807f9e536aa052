import { Either } from "effect";
import {
  decodeKrbServerSpec,
  type KrbServer,
  type KrbServerSpec,
  type StoredKrbServer,
} from "../../api/krb-server.ts";
import { reservedKeyIn } from "../../api/names.ts";
import { nameProblem } from "../../backends/managed/names.ts";
import { settingsProblem } from "../../kerberos/krb5-conf.ts";
import { Stall } from "../../runtime/errors.ts";

const specProblem = ({
  realm,
  trusts = [],
  clientConfig = {},
  inheritedMetadata = {},
}: KrbServerSpec): string | undefined => {
  const own = trusts.findIndex((trust) => trust.realm === realm);
  if (own >= 0) return `spec.trusts[${own}].realm must be another realm than this one`;
  const reserved = reservedKeyIn(inheritedMetadata);
  if (reserved) return `spec.inheritedMetadata sets ${reserved}, which belongs to the operator`;
  const setting = settingsProblem(clientConfig);
  return setting && `spec.clientConfig.${setting}`;
};

/** Decodes a server, and makes the checks that its schema cannot. */
export const validate = ({ metadata, spec: stored }: StoredKrbServer): Either.Either<KrbServer, Stall> =>
  decodeKrbServerSpec(stored).pipe(
    Either.flatMap((spec) => {
      const problem = nameProblem(metadata.name) ?? specProblem(spec);
      return problem ? Either.left(problem) : Either.right({ metadata, spec });
    }),
    Either.mapLeft((problem) => new Stall({ reason: "InvalidSpec", message: `${problem}.` })),
  );

import { Either } from "effect";
import { decodeExternalKdcSpec, type ExternalKdc, type StoredExternalKdc } from "../../api/external-kdc.ts";
import { reservedKeyIn } from "../../api/names.ts";
import type { Stall } from "../../runtime/errors.ts";
import { invalidSpec, validator } from "../../servers/validate.ts";

export const decodeServer = ({ metadata, spec }: StoredExternalKdc): Either.Either<ExternalKdc, Stall> =>
  Either.mapBoth(decodeExternalKdcSpec(spec), {
    onLeft: invalidSpec,
    onRight: (spec) => ({ metadata, spec }),
  });

export const validate = validator<ExternalKdc>(({ pod = {} }) => {
  // With a KrbServer's label, the pod would get a share of that server's logins.
  const reserved = reservedKeyIn(pod);
  return reserved && `spec.pod sets ${reserved}, which belongs to the operator`;
});

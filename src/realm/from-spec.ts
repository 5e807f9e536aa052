import { Either } from "effect";
import { millis } from "../api/fields.ts";
import type { KrbServerSpec } from "../api/krb-server.ts";
import { typeNumber } from "../kerberos/encryption-types.ts";
import { permittedTypes } from "../kerberos/krb5-conf.ts";
import type { Realm } from "./realm.ts";
import { parseRotation } from "./rotation-settings.ts";

type CommonSpec = Pick<
  KrbServerSpec,
  "clientConfig" | "encryptionTypes" | "defaults" | "purgeAfter" | "image"
> & {
  readonly tickets: { readonly maxLifetime: string };
};

type FromSpec = Pick<
  Realm,
  | "krb5Conf"
  | "otherKrb5Confs"
  | "image"
  | "rotationDefaults"
  | "defaultWindow"
  | "types"
  | "permitted"
  | "ticketLifetime"
  | "purgeAfter"
>;

/** What both kinds of server take from their spec alike. Unless `revokesOnly` is set, the spec must have been validated. */
export const realmFromSpec = (
  spec: CommonSpec,
  revokesOnly: boolean | undefined,
  renderKrb5Conf: (keyType: number) => string,
): FromSpec => {
  const permitted = permittedTypes(spec.clientConfig ?? {});
  const all = spec.encryptionTypes.map(typeNumber);
  const [first = all[0]!, ...others] = all.filter((type) => permitted.has(type));
  // Revocation needs neither a window nor a krb5.conf, and an invalid spec may not give them.
  const rotationDefaults = revokesOnly ? {} : Either.getOrThrow(parseRotation(spec.defaults?.rotation));
  const krb5ConfFor = (type: number) => (revokesOnly ? "" : renderKrb5Conf(type));
  return {
    krb5Conf: krb5ConfFor(first),
    otherKrb5Confs: new Map(others.map((type) => [type, krb5ConfFor(type)])),
    image: spec.image,
    rotationDefaults,
    defaultWindow: rotationDefaults.window,
    types: [first, ...others],
    permitted,
    ticketLifetime: millis(spec.tickets.maxLifetime),
    purgeAfter: millis(spec.purgeAfter),
  };
};

import { millis } from "../../../api/fields.ts";
import { type KrbServer, KrbServers } from "../../../api/krb-server.ts";
import { typeNumber } from "../../../kerberos/encryption-types.ts";
import { permittedTypes } from "../../../kerberos/krb5-conf.ts";
import type { BackendService } from "../../../realm/backend.ts";
import type { Realm } from "../../../realm/realm.ts";

/** A KrbServer's realm, before its database is open. */
export interface ServerRealm extends Pick<Realm, "keys" | "krb5Conf" | "reserves" | "revokesOnly"> {
  readonly server: KrbServer;
}

/** The realm as the Principals controller sees it. */
export const realmOf = (realm: ServerRealm, backend: BackendService): Realm => {
  const { spec } = realm.server;
  const permitted = permittedTypes(spec.clientConfig ?? {});
  const all = spec.encryptionTypes.map(typeNumber);
  const [first = all[0]!, ...others] = all.filter((type) => permitted.has(type));
  return {
    ...realm,
    kind: KrbServers,
    backend,
    types: [first, ...others],
    permitted,
    ticketLifetime: millis(spec.tickets.maxLifetime),
    purgeAfter: millis(spec.purgeAfter),
  };
};

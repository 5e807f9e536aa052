import { Either } from "effect";
import { millis } from "../../../api/fields.ts";
import { type KrbServer, KrbServers } from "../../../api/krb-server.ts";
import { serverKey } from "../../../api/servers.ts";
import type { Hosts } from "../../../backends/managed/names.ts";
import { reserves } from "../../../backends/managed/system-principals.ts";
import { typeNumber } from "../../../kerberos/encryption-types.ts";
import { permittedTypes } from "../../../kerberos/krb5-conf.ts";
import type { RealmKeys } from "../../../kerberos/realm-keys.ts";
import type { BackendService } from "../../../realm/backend.ts";
import type { Realm } from "../../../realm/realm.ts";
import { parseRotation } from "../../../realm/rotation-settings.ts";
import { clusterKrb5Conf } from "../render/client-config.ts";

/** What is known of a KrbServer's realm before its database is open. */
export interface ServerRealm {
  readonly server: KrbServer;
  readonly keys: RealmKeys;
  readonly hosts: Hosts;
  readonly revokesOnly?: boolean;
}

/** The realm as the Principals controller sees it. */
export const realmOf = ({ hosts, ...realm }: ServerRealm, backend: BackendService): Realm => {
  const { spec } = realm.server;
  const permitted = permittedTypes(spec.clientConfig ?? {});
  const all = spec.encryptionTypes.map(typeNumber);
  const [first = all[0]!, ...others] = all.filter((type) => permitted.has(type));
  // Revocation needs neither a window nor a krb5.conf, and an invalid spec may not give them.
  const rotationDefaults = realm.revokesOnly ? {} : Either.getOrThrow(parseRotation(spec.defaults?.rotation));
  const krb5ConfFor = (type: number) => (realm.revokesOnly ? "" : clusterKrb5Conf(realm.server, hosts, type));
  return {
    ...realm,
    kind: KrbServers,
    key: serverKey("KrbServer", realm.server.metadata),
    backend,
    krb5Conf: krb5ConfFor(first),
    otherKrb5Confs: new Map(others.map((type) => [type, krb5ConfFor(type)])),
    rotationDefaults,
    defaultWindow: rotationDefaults.window,
    defaultStrategy: spec.defaults?.rotation?.strategy ?? "Alternate",
    hasTrusts: (spec.trusts ?? []).length > 0,
    reserves: (name) => reserves(hosts, name),
    types: [first, ...others],
    permitted,
    ticketLifetime: millis(spec.tickets.maxLifetime),
    purgeAfter: millis(spec.purgeAfter),
  };
};

import { millis } from "../../../api/fields.ts";
import { type KrbServer, KrbServers } from "../../../api/krb-server.ts";
import { serverKey } from "../../../api/servers.ts";
import type { Hosts } from "../../../backends/managed/names.ts";
import { reserves } from "../../../backends/managed/system-principals.ts";
import type { RealmKeys } from "../../../kerberos/realm-keys.ts";
import type { BackendService } from "../../../realm/backend.ts";
import type { Realm } from "../../../realm/realm.ts";
import { realmFromSpec } from "../../../realm/from-spec.ts";
import { clusterKrb5Conf } from "../render/client-config.ts";
import { peopleRulesOf } from "./people.ts";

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
  return {
    ...realm,
    kind: KrbServers,
    key: serverKey("KrbServer", realm.server.metadata),
    backend,
    ...realmFromSpec(spec, realm.revokesOnly, (type) => clusterKrb5Conf(realm.server, hosts, type)),
    defaultStrategy: spec.defaults?.rotation?.strategy ?? "Alternate",
    hasTrusts: (spec.trusts ?? []).length > 0,
    renewableLifetime: millis(spec.tickets.maxRenewableLifetime),
    people: spec.people && peopleRulesOf(spec.people),
    reserves: (name) => reserves(hosts, name),
  };
};

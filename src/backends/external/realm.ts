import { type ExternalKdc, ExternalKdcs, type ExternalKdcSpec } from "../../api/external-kdc.ts";
import type { Entry } from "../../api/principals.ts";
import { serverKey } from "../../api/servers.ts";
import { krb5Conf } from "../../kerberos/krb5-conf.ts";
import { isReserved } from "../../kerberos/names.ts";
import type { RealmKeys } from "../../kerberos/realm-keys.ts";
import type { BackendService } from "../../realm/backend.ts";
import type { Realm } from "../../realm/realm.ts";
import { realmFromSpec } from "../../realm/from-spec.ts";
import { ACTIVE_DIRECTORY, type KdcTraits, MIT } from "./admin-client.ts";

export const traitsOf = ({ mit }: ExternalKdcSpec): KdcTraits => (mit ? MIT : ACTIVE_DIRECTORY);

export const hostOf = (address: string): string => address.replace(/:\d+$/, "").toLowerCase();

/** The clients' krb5.conf. `keyType` is the number of the type that their keys have, where that is not the usual one. */
export const clientKrb5Conf = (
  { realm, kdcs, mit, encryptionTypes, clientConfig }: ExternalKdcSpec,
  keyType?: number,
): string => {
  // A replica may lag by hours. MIT's clients ask the primary again when a replica refuses them.
  const primary =
    mit && kdcs.length > 1 ? kdcs.find((kdc) => hostOf(kdc) === hostOf(mit.adminServer)) : undefined;
  return krb5Conf({
    ...clientConfig,
    realm: { name: realm, kdcs, primary },
    otherRealms: Object.entries(clientConfig?.realms ?? {}).map(([name, { kdcs }]) => ({ name, kdcs })),
    encryptionTypes,
    keyType,
  });
};

/** Sites commonly give every `NAME/admin` all rights, so such a name would make its tenant an administrator. */
const reserves = ({ mit }: ExternalKdcSpec, name: string): boolean =>
  mit ? name === mit.adminPrincipal.split("@")[0] || name.split("/")[1] === "admin" : isReserved(name, true);

const unsupported = ({ alwaysPac, setsTicketPolicy }: KdcTraits, entry: Entry): string | undefined => {
  const { password, pac, tickets, okAsDelegate } = entry;
  if (password?.type === "initial")
    return "an ExternalKdc has no initial passwords, since people's accounts are its administrators' to make.";
  if (!setsTicketPolicy && (tickets?.maxLifetime ?? tickets?.maxRenewableLifetime) !== undefined)
    return "in Active Directory the domain's policies set ticket lifetimes. Keep only forwardable in tickets.";
  if (!setsTicketPolicy && okAsDelegate)
    return "only a domain administrator can trust an account for delegation. Remove okAsDelegate, and ask one: the operator leaves that as it is.";
  return alwaysPac && pac === false
    ? "every ticket from Active Directory has a PAC. Remove pac: false."
    : undefined;
};

export interface ExternalRealm extends Pick<Realm, "revokesOnly" | "checkLogins"> {
  readonly server: ExternalKdc;
  readonly keys: RealmKeys;
  readonly backend: BackendService;
}

/** The realm as the Principals controller sees it. Unless `revokesOnly` is set, the spec must have been validated. */
export const externalRealmOf = ({ server, ...realm }: ExternalRealm): Realm => {
  const { spec } = server;
  const traits = traitsOf(spec);
  return {
    ...realm,
    kind: ExternalKdcs,
    key: serverKey("ExternalKdc", server.metadata),
    server: { ...server, ignoresCase: traits.ignoresCase },
    ...realmFromSpec(spec, realm.revokesOnly, (type) => clientKrb5Conf(spec, type)),
    defaultStrategy: spec.defaults?.rotation?.strategy ?? "KeepType",
    hasTrusts: false,
    alwaysPac: traits.alwaysPac,
    keysOfAllTypes: traits.keysOfAllTypes,
    reserves: (name) => reserves(spec, name),
    unsupported: (entry) => unsupported(traits, entry),
  };
};

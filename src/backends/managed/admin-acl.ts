import type { Admin } from "../../api/people.ts";
import { isReserved } from "../../kerberos/names.ts";
import type { Principal } from "../../kerberos/principal.ts";
import { hasExpired } from "../../kerberos/settings.ts";
import { namespaceOf } from "../../lifecycle/state.ts";
import { markOf } from "./system-principals.ts";

/** A server's `admins`, and the one namespace that may own their principals. */
export interface Admins {
  readonly namespace: string | undefined;
  readonly admins: ReadonlyArray<Admin>;
}

/** A ticket for kadmind outlasts its principal, so an admin that is deleted, disabled, expired or a tenant's gets no rights. */
export const activeAdmins = (
  { namespace, admins }: Admins,
  principals: ReadonlyMap<string, Principal>,
  now: number,
): ReadonlyArray<Admin> =>
  admins.filter(({ principal: name }) => {
    const principal = principals.get(name);
    if (!principal?.enabled || hasExpired(principal.settings, now)) return false;
    return !isReserved(name) && !markOf(principal) && (namespaceOf(principal) ?? namespace) === namespace;
  });

/**
 * The lines of kadm5.acl for these admins. An ACL can select principals only by name, so each person has a line of
 * their own, and kadmind takes the first line that matches. Nobody gets `m`, which could hand a principal to another
 * namespace or put a workload under a lockout, nor `e` or `s`, which read and set keys.
 */
export const aclOf = (realm: string, admins: ReadonlyArray<Admin>, people: ReadonlyArray<string>): string =>
  admins
    .flatMap(({ principal, may }) => {
      const [admin, reads] = [`${principal}@${realm}`, may.includes("Read")];
      const targets = may.includes("ResetPasswords") ? people : [];
      return [
        ...targets.map((person) => `${admin} ${reads ? "ci" : "c"} ${person}@${realm}\n`),
        ...(reads ? [`${admin} il\n`] : []),
      ];
    })
    .join("");

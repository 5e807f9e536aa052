import { createHash } from "node:crypto";
import { DN } from "ldapts";

/** What the operator learns of a domain when it connects. */
export interface Domain {
  readonly realm: string;
  /** The distinguished name of the whole domain. */
  readonly base: string;
  /** The organizational unit, as the domain controller spells it. */
  readonly unit: { readonly dn: string; readonly guid: Buffer };
  /** The values of sPNMappings, such as `host=cifs,http`. */
  readonly spnMappings: ReadonlyArray<string>;
}

/** A value that an account may have, by which the KDC finds it. */
export type Term = readonly [
  attribute: "sAMAccountName" | "userPrincipalName" | "servicePrincipalName",
  value: string,
];

const MAX_CN_LENGTH = 64;

/**
 * Twenty characters that every spelling of a name shares. No key goes into them, so the domain also refuses a second
 * account for the name in another unit or from another cluster. Accounts are found by this, so it must never change.
 */
export const accountName = (name: string): string => {
  const hash = BigInt(`0x${createHash("sha256").update(name.toLowerCase()).digest("hex")}`);
  return `k8s-${hash.toString(36).slice(-16)}`;
};

/** A principal with such a name would stand in the way of another principal's account. */
export const looksLikeAccountName = (name: string): boolean => /^k8s-[0-9a-z]{16}\$?$/i.test(name);

/** The common name shows administrators as much of the name as fits. Windows' tools take a slash for a separator. */
export const accountDn = (name: string, { unit }: Domain): string => {
  const suffix = ` ${accountName(name)}`;
  const shown = name.toLowerCase().replaceAll("/", "_");
  const cn = new DN({ CN: shown.slice(0, MAX_CN_LENGTH - suffix.length) + suffix });
  return `${cn.toString()},${unit.dn}`;
};

export const isInUnit = (dn: string, { unit }: Domain): boolean =>
  /^(?:[^\\,]|\\.)*,(.*)$/s.exec(dn)?.[1]?.toLowerCase() === unit.dn.toLowerCase();

/** Only such a name can be a servicePrincipalName. */
export const hasInstance = (name: string): boolean => name.includes("/");

export const loginName = (name: string, { realm }: Domain): string => `${name}@${realm}`;

/** An account with one of these has the name. The KDC also tries a sAMAccountName, with a computer's `$` or without. */
export const termsOf = (name: string, domain: Domain): ReadonlyArray<Term> => {
  const bare = name.replace(/\$$/, "");
  const others: ReadonlyArray<Term> = hasInstance(name)
    ? [["servicePrincipalName", name]]
    : [
        ["sAMAccountName", bare],
        ["sAMAccountName", `${bare}$`],
      ];
  return [["sAMAccountName", accountName(name)], ["userPrincipalName", loginName(name, domain)], ...others];
};

/** Whether the name stands for other services, as `host/x` does. */
export const isHostName = (name: string, { spnMappings }: Domain): boolean =>
  spnMappings.some((mapping) => name.toLowerCase().startsWith(`${mapping.toLowerCase().split("=")[0]}/`));

/**
 * The service names that overlap with this one through sPNMappings. `host/x` stands for `HTTP/x` and the like, so each
 * is the other's alias, but `cifs/x` is not one of `HTTP/x`. Whoever has `host/x` has that machine on every port.
 */
export const aliasesOf = (name: string, { spnMappings }: Domain): ReadonlyArray<Term> => {
  if (!hasInstance(name)) return [];
  const [service = "", ...rest] = name.toLowerCase().split("/");
  const instance = rest.join("/");
  const machine = rest[0]!.replace(/:[^:]*$/, "");
  const aliases = spnMappings.flatMap((mapping) => {
    const [target, ...sources] = mapping.toLowerCase().split(/[=,]/);
    const ofMachine = `${target}/${machine}`;
    if (service === target) return [ofMachine, ...sources.map((source) => `${source}/${instance}`)];
    return sources.includes(service) ? [ofMachine, `${target}/${instance}`] : [];
  });
  return [...new Set(aliases)]
    .filter((alias) => alias !== name.toLowerCase())
    .map((alias) => ["servicePrincipalName", alias]);
};

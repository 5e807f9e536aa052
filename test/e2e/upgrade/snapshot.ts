import type { Namespace } from "../support/namespace.ts";
import { inKdc } from "../support/realm.ts";

// The keys are compared in the clear, since the database may encrypt the same key anew.
// Each line is a principal's name, a tab, and one fact about it.
const READ_DATABASE = `set -euo pipefail
keytab=$(mktemp -u)
trap 'rm -f "$keytab"' EXIT
kadmin.local ktadd -q -k "$keytab" -norandkey -glob '*' >/dev/null
klist -k -e -K "$keytab" | awk 'NR > 3 { print $2 "\\tkey " $1 " " $3 " " $4 }'
kdb5_util tabdump -H princ_flags | awk '$3 == 1 { print $1 "\\tflag " $2 }'
kdb5_util tabdump -H -n princ_tktpolicy | awk '{ print $1 "\\tlimits " $2 " " $3 " " $4 " " $5 }'`;

/** Each principal's keys with their versions, its flags and its limits, as one KDC has them. */
export async function principalsAt(namespace: Namespace, pod: string): Promise<Record<string, string[]>> {
  const found: Record<string, string[]> = {};
  for (const line of (await inKdc(namespace, pod, READ_DATABASE)).trim().split("\n").sort()) {
    const [name, fact] = line.split("\t");
    (found[name!.replace(/@EXAMPLE\.COM$/, "")] ??= []).push(fact!);
  }
  return found;
}

export const keysOf = (facts: string[]) => facts.filter((fact) => fact.startsWith("key "));

/** The data of these Secrets, by name. */
export async function dataOf(namespace: Namespace, names: string[]) {
  const secrets = await Promise.all(names.map((name) => namespace.get("Secret", name)));
  return Object.fromEntries(secrets.map(({ metadata, data }) => [metadata.name, data]));
}

/** The Secrets' data without the lines that krb5.conf has gained since release 1. */
export const withoutNewSettings = (secrets: Awaited<ReturnType<typeof dataOf>>) =>
  Object.fromEntries(
    Object.entries(secrets).map(([name, data]) => [
      name,
      {
        ...data,
        "krb5.conf": atob(data["krb5.conf"]).replace(
          /^ *(preferred_preauth_types = .*|kdc = \S+-kdcs\.\S+)\n/gm,
          "",
        ),
      },
    ]),
  );

export const NO_PAC = "flag NO_AUTH_DATA_REQUIRED";

/** The principals without the flag that the operator has set since release 1. */
export const withoutPacFlag = (database: Record<string, string[]>) =>
  Object.fromEntries(
    Object.entries(database).map(([name, facts]) => [name, facts.filter((fact) => fact !== NO_PAC)]),
  );

import { millis } from "../../../api/fields.ts";
import type { KrbServerSpec } from "../../../api/krb-server.ts";
import type { Hosts } from "../../../backends/managed/names.ts";
import { podPrincipals } from "../../../backends/managed/system-principals.ts";
import { encodeKeytab } from "../../../kerberos/keytab.ts";
import { capathsSection } from "../../../kerberos/krb5-conf.ts";
import { stashed } from "../../../kerberos/master-keys.ts";
import { type GenerationKeys, MASTER, type RealmKeys } from "../../../kerberos/realm-keys.ts";
import { storableLifetime } from "../../../kerberos/settings.ts";

/** The files of templates/config, which have `${name}` placeholders, and of templates/scripts, by name. */
export type FileTemplates = Record<"config" | "scripts", Readonly<Record<string, string>>>;

const seconds = (duration: string): string => `${Math.ceil(storableLifetime(millis(duration)) / 1000)}`;

const fill = (template: string | undefined, values: Readonly<Record<string, string>>): string => {
  if (template === undefined) throw new Error("A file is missing from templates/config");
  return template.replace(/\$\{(\w+)\}/g, (_, name: string) => {
    const value = values[name];
    // The schema allows no other characters. Checking again ensures that no value can inject a directive.
    if (value === undefined || !/^[-.:\w ]+$/.test(value)) throw new Error(`No usable value for ${name}`);
    return value;
  });
};

/** The public files of /etc/kdc. They are the same for any number of replicas, so scaling restarts no KDC. */
export const kdcFiles = (
  { config, scripts }: FileTemplates,
  spec: KrbServerSpec,
  hosts: Hosts,
): Record<string, string> => {
  const values = {
    realm: spec.realm,
    peers: hosts.peers,
    primary: hosts.primary,
    // MIT resolves only addresses of a family that the pod's own network has, so 127.0.0.1 fails under IPv6.
    kdc: "localhost",
    maxLifetime: seconds(spec.tickets.maxLifetime),
    maxRenewableLifetime: seconds(spec.tickets.maxRenewableLifetime),
    keyTypes: spec.encryptionTypes.map((type) => `${type}:normal`).join(" "),
  };
  return {
    ...scripts,
    ...Object.fromEntries(Object.entries(config).map(([name, text]) => [name, fill(text, values)])),
    "krb5.conf": fill(config["krb5.conf"], values) + capathsSection(spec.realm, spec.clientConfig?.capaths),
    "primary.conf": fill(config["krb5.conf"], { ...values, kdc: hosts.primary }),
  };
};

/** During a rotation the keytab has two generations, since each KDC switches at a slightly different time. */
const generationsInKeytab = (keys: RealmKeys): ReadonlyArray<GenerationKeys> => {
  if (keys.next) return [keys.next, keys];
  return keys.step === "Switch" ? [keys, keys.older[0]!] : [keys];
};

/** The secret files of /etc/kdc, as base64. */
export const kdcKeytabs = (keys: RealmKeys, hosts: Hosts): Record<"stash" | "keytab", string> => {
  const { realm } = keys;
  const entries = generationsInKeytab(keys)
    .flatMap((generation) => podPrincipals(generation, [hosts.primary, ...hosts.replicas]))
    .flatMap((principal) => principal.keys.map((key) => ({ realm, name: principal.name, key })));
  return {
    stash: encodeKeytab([{ realm, name: MASTER, key: stashed(keys).master }]).toString("base64"),
    keytab: encodeKeytab(entries).toString("base64"),
  };
};

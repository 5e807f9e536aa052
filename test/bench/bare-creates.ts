import { randomBytes } from "node:crypto";
import { accountName } from "../../src/backends/active-directory/names.ts";
import { createClient } from "../e2e/support/client.ts";
import { sambaImage } from "../e2e/support/cluster.ts";
import type { MitSite } from "../e2e/support/mit-site.ts";
import { type Samba, UNIT } from "../e2e/support/samba.ts";
import { timed } from "./measure.ts";

/** Makes these principals, and gives the time that took. */
export type BareClient = (names: string[]) => Promise<number>;

const password = () => `Aa1-${randomBytes(30).toString("base64url")}`;

/** Gives the time of `run`, whose output must show that it did all its work. */
async function timedIf(run: () => Promise<string>, isComplete: (output: string) => boolean) {
  let output = "";
  const time = await timed(async () => (output = await run()));
  if (!isComplete(output)) throw new Error(`the bare client failed: ${output.slice(-500)}`);
  return time;
}

/** One kadmin session from another pod, with an addprinc and a setstr for each name. The mark is that of `model` in `ours`. */
export async function bareKadmin(site: MitSite, ours: MitSite, model: string): Promise<BareClient> {
  const [, mark] = /krb-operator\/mark: (.*)/.exec(await ours.local(`getstrs ${model}`))!;
  const client = await createClient(site.namespace);
  const host = site.spec.mit.adminServer;
  const files = {
    "krb5.conf": `[libdefaults]\ndefault_realm = ${site.realm}\n[realms]\n${site.realm} = {\nkdc = ${host}\nadmin_server = ${host}\n}\n`,
    password: `${site.secrets[0].stringData.password}\n`,
  };
  const script = 'kinit -S kadmin/admin "$1" <password; SS_READLINE_PATH=none kadmin -c "$KRB5CCNAME" 2>&1';
  return (names) => {
    const commands = names.flatMap((name) => [
      `addprinc +requires_preauth -e aes256-cts-hmac-sha1-96:normal -pw ${password()} ${name}\n`,
      `setstr ${name} krb-operator/mark "${mark}"\n`,
    ]);
    return timedIf(
      () => client.run(script, { files, args: [site.account], stdin: commands.join("") }),
      (output) => output.match(/" created\.|Attribute set for/g)?.length === commands.length,
    );
  };
}

const COPIED = [
  "userAccountControl",
  "msDS-SupportedEncryptionTypes",
  "adminDisplayName",
  "adminDescription",
  "wbemPath",
];

/** One LDAPS connection from another pod, with an add for each name. The attributes are those of `model` in `ours`. */
export async function bareLdap(site: Samba, ours: Samba, model: string): Promise<BareClient> {
  const entry = (await ours.find(model))!;
  const copied = COPIED.flatMap((attribute) =>
    (entry[attribute] ?? []).map((value) => `${attribute}: ${value}`),
  );
  const client = await createClient(site.namespace, { image: await sambaImage() });
  const files = { "ca.crt": site.ca, password: site.password };
  const script = `PASSWD_FILE=password ldbadd --configfile /dev/null --option "tls cafile = $PWD/ca.crt" \
    --option "tls verify peer = ca_and_name" --simple-bind-dn "$1" -H "$2" 2>&1`;
  const args = [`${site.account}@${site.realm}`, site.spec.activeDirectory.urls[0]];
  const record = (name: string) =>
    [
      `dn: CN=${name} ${accountName(name)},${UNIT}`,
      "objectClass: user",
      `sAMAccountName: ${accountName(name)}`,
      `userPrincipalName: ${name}@${site.realm}`,
      `unicodePwd:: ${Buffer.from(`"${password()}"`, "utf16le").toString("base64")}`,
      ...copied,
      "\n",
    ].join("\n");
  return (names) => {
    const stdin = names.map(record).join("");
    return timedIf(
      () => client.run(script, { files, args, stdin }),
      (output) => output.includes(`Added ${names.length} records successfully`),
    );
  };
}

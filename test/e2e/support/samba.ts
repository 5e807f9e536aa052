import { sambaImage } from "./cluster.ts";
import { eventually } from "./eventually.ts";
import { type Container, exec } from "./exec.ts";
import type { Site } from "./external-kdc.ts";
import { readManifests, secret } from "./manifests.ts";
import { createNamespace } from "./namespace.ts";
import { waitPodReady } from "./status.ts";

export const DOMAIN = "DC=corp,DC=example";
export const UNIT = `OU=k8s,${DOMAIN}`;
const REALM = "CORP.EXAMPLE";
const DATABASE = "/srv/samba/private/sam.ldb";

/** An entry's attributes, with its name under `dn`. */
export type LdifEntry = Record<string, string[]>;

export interface Samba extends Site {
  /** It has Samba's tools, and MIT's clients with a krb5.conf for the domain. */
  readonly container: Container;
  /** The certificate that signs the domain controller's, and the password of `account`. */
  readonly ca: string;
  readonly password: string;
  readonly run: (...command: string[]) => Promise<string>;
  /** The account that has a principal's name, wherever it is. */
  readonly find: (name: string) => Promise<LdifEntry | undefined>;
  /** Replaces attributes of that account. An empty list clears one. */
  readonly edit: (name: string, values: Record<string, string | string[]>) => Promise<unknown>;
  /** Applies LDIF with all rights. A record without a changetype is added. */
  readonly ldif: (text: string) => Promise<unknown>;
}

function parseLdif(text: string): LdifEntry | undefined {
  const lines = /^dn:.*?\n\n/ms.exec(text.replaceAll("\n ", ""))?.[0].matchAll(/^([\w-]+):(:?) (.*)$/gm);
  if (!lines) return undefined;
  const entry: LdifEntry = {};
  for (const [, attribute, encoded, value] of lines)
    (entry[attribute] ??= []).push(encoded ? Buffer.from(value, "base64").toString() : value);
  return entry;
}

const passwordLine = (password: string) =>
  `unicodePwd:: ${Buffer.from(`"${password}"`, "utf16le").toString("base64")}`;

/** A domain controller of its own, from test/samba. It is edited with the ldb tools, which start faster than samba-tool. */
export async function startSamba(): Promise<Samba> {
  const [namespace, image] = await Promise.all([createNamespace("samba"), sambaImage()]);
  const [service, pod] = readManifests("test/samba/dc.yaml");
  pod.spec.containers[0].image = image;
  await namespace.apply(service);
  await waitPodReady(await namespace.apply(pod));

  const container = { namespace: namespace.name, pod: "dc", container: "samba" };
  const run = (...command: string[]) => exec(container, command);
  const [ca, password] = await Promise.all(
    ["ca.crt", "bind-password"].map((file) => run("cat", `/srv/samba/${file}`)),
  );
  const [{ spec }] = readManifests("test/samba/external-kdc.yaml");

  const ldif = (text: string) => exec(container, ["ldbmodify", "-H", DATABASE], `${text}\n`);
  const find = async (name: string) => {
    const filter = `(|(userPrincipalName=${name}@${REALM})(sAMAccountName=${name})(servicePrincipalName=${name}))`;
    return parseLdif(await run("ldbsearch", "-H", DATABASE, filter, "*", "msDS-KeyVersionNumber"));
  };
  const existing = async (name: string) =>
    (await find(name)) ?? Promise.reject(new Error(`no account has ${name}`));
  const change = async (name: string, type: string, lines = "") =>
    ldif(`dn: ${(await existing(name)).dn[0]}\nchangetype: ${type}\n${lines}`);
  const edit: Samba["edit"] = (name, values) => {
    const replacements = Object.entries(values).map(([attribute, list]) =>
      [`replace: ${attribute}`, ...[list].flat().map((value) => `${attribute}: ${value}`), "-"].join("\n"),
    );
    return change(name, "modify", replacements.join("\n"));
  };
  let made = 0;

  return {
    kind: "activeDirectory",
    realm: REALM,
    namespace,
    spec: JSON.parse(JSON.stringify(spec).replaceAll("NAMESPACE", namespace.name)),
    secrets: [
      secret("corp-bind", { username: "krb-operator@corp.example", password }),
      secret("corp-ca", { "ca.crt": ca }),
    ],
    account: "krb-operator",
    container,
    ca,
    password,
    run,
    find,
    edit,
    ldif,
    add: (name, password) => {
      const [isService, cn] = [name.includes("/"), `by-hand-${++made}`];
      return ldif(`dn: CN=${cn},CN=Users,${DOMAIN}
objectClass: user
${isService ? `sAMAccountName: ${cn}\nservicePrincipalName: ${name}` : `sAMAccountName: ${name}`}
userPrincipalName: ${name}@${REALM}
userAccountControl: 512
msDS-SupportedEncryptionTypes: 24
${passwordLine(password)}`);
    },
    setPassword: (name, password) => change(name, "modify", `replace: unicodePwd\n${passwordLine(password)}`),
    disable: async (name) =>
      edit(name, { userAccountControl: `${Number((await existing(name)).userAccountControl[0]) | 2}` }),
    remove: (name) => change(name, "delete"),
    entry: async (name) => {
      const found = await find(name);
      return (
        found && {
          version: Number(found["msDS-KeyVersionNumber"][0]),
          enabled: !(Number(found.userAccountControl[0]) & 2),
          failedLogins: Number(found.badPwdCount[0]),
        }
      );
    },
    stop: () =>
      run(
        "bash",
        "-c",
        'cd /srv/samba; touch stopped; pid=$(<run/samba.pid); kill "$pid"; tail -s 0.1 --pid "$pid" -f /dev/null',
      ),
    start: async () => {
      await run("rm", "/srv/samba/stopped");
      await eventually(() => run("bash", "-c", ": </dev/tcp/127.0.0.1/636 </dev/tcp/127.0.0.1/88"));
    },
  };
}

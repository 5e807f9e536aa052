import { Array as Arr, Either } from "effect";
import { splitServerKey } from "../../api/servers.ts";
import { refOf } from "../../kube/object.ts";
import { serverOf } from "../status/report.ts";
import type { Selected } from "./lockout.ts";
import type { Login, Problem } from "./plan.ts";

/** The image that the operator has named in the status of any object that uses the login's server in its namespace. */
export const clientImageOf = ({ server, secret }: Login, { objects }: Selected): string | undefined =>
  objects.find(
    (object) =>
      object.status?.clientImage &&
      object.metadata.namespace === refOf(secret).namespace &&
      serverOf(object) === server,
  )?.status?.clientImage;

/** A KrbServer's address follows from its name. `loginsOf` has checked the characters of all that goes in here. */
const managedConfOf = ({ server, realm }: Login): string | undefined => {
  const { kind, key } = splitServerKey(server);
  if (kind !== "KrbServer") return undefined;
  const { name, namespace } = refOf(key);
  const conf = `[libdefaults]\nudp_preference_limit = 1\n[realms]\n${realm} = {\nkdc = ${name}.${namespace}.svc:88\n}\n`;
  return Buffer.from(conf).toString("base64");
};

/**
 * Gives each login of one server and namespace a whole krb5.conf as its settings, or says why a Secret has none.
 * The pod is the tenant's own, so their file is used as their workloads use it.
 */
export const withWholeConf = (
  logins: ReadonlyArray<Login>,
): readonly [problems: ReadonlyArray<Problem>, logins: ReadonlyArray<Login>] => {
  const borrowed = logins.find(({ conf }) => conf)?.conf;
  const [lacking, complete] = Arr.partitionMap(logins, (login) => {
    const settings = login.conf || managedConfOf(login) || borrowed;
    return settings ? Either.right({ ...login, settings }) : Either.left(login.secret);
  });
  const message =
    "It has no krb5.conf, and you may not read the ExternalKdc, so its KDCs' addresses are not known. Check it together with a Secret of that server that has one, or remove krb5ConfKey.";
  return [
    [...new Set(lacking)].map((key) => ({ object: `Secret ${key}`, reason: "NotChecked", message })),
    complete,
  ];
};

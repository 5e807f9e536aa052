import { eventually } from "../../e2e/support/eventually.ts";
import { exec } from "../../e2e/support/exec.ts";
import { idlePod } from "../../e2e/support/mit-site.ts";
import type { Namespace } from "../../e2e/support/namespace.ts";
import { waitPodReady } from "../../e2e/support/status.ts";
import { targetOf } from "./driver-pod.ts";

const POD = "default-kdc";

// Only ports and paths are set. So the database is db2, one process serves, and each login is noted in the database.
// MIT logs to syslog by default, which a pod lacks, and a file costs it less.
const CONFIG = `
[libdefaults]
  default_realm = EXAMPLE.COM
[kdcdefaults]
  kdc_listen = 8088
  kdc_tcp_listen = 8088
[realms]
  EXAMPLE.COM = {
    database_name = /site/principal
    key_stash_file = /site/stash
  }
[logging]
  kdc = FILE:/site/log
`;

const SETUP = `cat >/site/conf
kdb5_util create -s -P "$SRANDOM$SRANDOM"
kadmin.local addprinc -randkey +requires_preauth "$1"
kadmin.local addprinc -randkey "$2"
kadmin.local ktadd -k /site/keytab "$1"
krb5kdc`;

/** A KDC with MIT's default settings, from the same image. Its files are in memory, so that no disk slows it down. */
export async function startDefaultKdc(ns: Namespace, client: string, service: string) {
  const pod = idlePod(POD, { KRB5_CONFIG: "/site/conf", KRB5_KDC_PROFILE: "/dev/null", USER: "kdc" }, [
    "site",
  ]);
  await waitPodReady(await ns.apply(pod));
  const sh = (script: string, stdin?: string) =>
    exec(
      { namespace: ns.name, pod: POD, container: POD },
      ["bash", "-ec", script, "script", client, service],
      stdin,
    );
  await sh(SETUP, CONFIG);
  await eventually(() => sh("grep 'commencing operation' /site/log"));
  return {
    target: await targetOf(ns, POD, Buffer.from(await sh("base64 /site/keytab"), "base64")),
    issued: async (type: string) => Number(await sh(`grep -c ': ${type}_REQ .*: ISSUE: ' /site/log || true`)),
  };
}

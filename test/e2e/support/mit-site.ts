import { cluster } from "./cluster.ts";
import { eventually } from "./eventually.ts";
import { exec } from "./exec.ts";
import type { Site } from "./external-kdc.ts";
import { createNamespace } from "./namespace.ts";
import { waitPodReady } from "./status.ts";

const REALM = "SITE.EXAMPLE";
const ACCOUNT = "k8s/operator";
const PASSWORD = 'The "operator\'s" pässword, 1';

// One file serves as both krb5.conf and kdc.conf. The rest is MIT's defaults, with the db2 database.
const CONFIG = `
[libdefaults]
  default_realm = ${REALM}
  dns_lookup_kdc = false
  dns_canonicalize_hostname = false
[kdcdefaults]
  kdc_listen = 8088
  kdc_tcp_listen = 8088
[realms]
  ${REALM} = {
    kdc = 127.0.0.1:8088
    kadmind_port = 8749
    kpasswd_port = 8464
    database_name = /site/principal
    key_stash_file = /site/stash
    acl_file = /site/kadm5.acl
    dict_file = /site/words
    max_renewable_life = 7d
  }
[logging]
  default = FILE:/site/log
`;

/** Names with three components are outside the ACL. */
export const SITE_ACL = [`${ACCOUNT}@${REALM} admci *@${REALM}`, `${ACCOUNT}@${REALM} admci */*@${REALM}`];

/** It has every class of character, and the policy refuses it all the same. */
export const DICTIONARY_WORD = "Passw0rd-Passw0rd";

// kadmin gives the policy called `default` to each new principal for which none is named.
const POLICY = "-minlength 12 -minclasses 4 -history 3 -minlife 1h -maxlife 90d -maxfailure 5";

const SERVERS = { krb5kdc: 8088, kadmind: 8749 };
type Server = keyof typeof SERVERS;
const BOTH = ["krb5kdc", "kadmind"] as const;

const quoted = (word: string) => `"${word.replaceAll('"', '""')}"`;

/** A restricted pod of the KDC image that only waits, with a read-only root. */
export const idlePod = (name: string, env: Record<string, string> = {}, folders = ["tmp"]) => ({
  kind: "Pod",
  metadata: { name, labels: { app: name } },
  spec: {
    containers: [
      {
        name,
        image: cluster.kdcImage,
        command: ["sleep", "infinity"],
        env: Object.entries(env).map(([name, value]) => ({ name, value })),
        volumeMounts: folders.map((name) => ({ name, mountPath: `/${name}` })),
        securityContext: {
          allowPrivilegeEscalation: false,
          readOnlyRootFilesystem: true,
          capabilities: { drop: ["ALL"] },
        },
      },
    ],
    volumes: folders.map((name) => ({ name, emptyDir: { medium: "Memory" } })),
    securityContext: { runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" } },
    shareProcessNamespace: true,
    terminationGracePeriodSeconds: 0,
  },
});

export interface MitSite extends Site {
  /** Runs a script in the KDC's pod. Its files are in /site. */
  readonly sh: (script: string, stdin?: string | Buffer) => Promise<string>;
  /** Runs commands in kadmin.local, which exits with 0 on errors too: read the text. */
  readonly local: (...commands: string[]) => Promise<string>;
  /** Replaces kadm5.acl, and restarts kadmind. */
  readonly setAcl: (lines: readonly string[]) => Promise<unknown>;
  readonly stop: (servers?: readonly Server[]) => Promise<unknown>;
  readonly start: (servers?: readonly Server[]) => Promise<unknown>;
}

/** An MIT KDC as a site's administrators would build it by hand. */
export async function startMitSite(): Promise<MitSite> {
  const namespace = await createNamespace("mit-site");
  const env = {
    KRB5_CONFIG: "/site/conf",
    KRB5_KDC_PROFILE: "/dev/null",
    KRB5RCACHEDIR: "/tmp",
    SS_READLINE_PATH: "none",
    USER: "root",
  };
  const ports = [
    { name: "kdc", port: 88, targetPort: SERVERS.krb5kdc },
    { name: "kdc-udp", port: 88, targetPort: SERVERS.krb5kdc, protocol: "UDP" },
    { name: "kadmin", port: 749, targetPort: SERVERS.kadmind },
  ];
  await namespace.apply({
    kind: "Service",
    metadata: { name: "kdc" },
    spec: { selector: { app: "kdc" }, ports },
  });
  await waitPodReady(await namespace.apply(idlePod("kdc", env, ["tmp", "site"])));

  const target = { namespace: namespace.name, pod: "kdc", container: "kdc" };
  const sh: MitSite["sh"] = (script, stdin) => exec(target, ["bash", "-ec", script], stdin);
  const local: MitSite["local"] = (...commands) => sh("kadmin.local 2>&1", `${commands.join("\n")}\n`);
  const change = async (command: string, success: string) => {
    const output = await local(command);
    if (!output.includes(success)) throw new Error(output);
  };
  const add: Site["add"] = (name, password) =>
    change(`addprinc +requires_preauth -pw ${quoted(password)} ${name}`, "created.");

  const start: MitSite["start"] = async (servers = BOTH) => {
    for (const name of servers) {
      await sh(`[[ -e /site/${name}.pid ]] || ${name} -P /site/${name}.pid`);
      await eventually(() => sh(`test -s /site/${name}.pid; : <>/dev/tcp/127.0.0.1/${SERVERS[name]}`));
    }
  };
  const stop: MitSite["stop"] = async (servers = BOTH) => {
    for (const name of servers) {
      const file = `/site/${name}.pid`;
      const wait = "while [[ -e /proc/$pid ]]; do sleep 0.02; done";
      await sh(`[[ -e ${file} ]] || exit 0; pid=$(<${file}); kill -KILL $pid; ${wait}; rm ${file}`);
    }
  };
  const writeAcl = (lines: readonly string[]) => sh("cat >/site/kadm5.acl", `${lines.join("\n")}\n`);

  await sh(`cat >/site/conf; echo ${DICTIONARY_WORD} >/site/words`, CONFIG);
  await sh('kdb5_util create -s -P "$SRANDOM$SRANDOM"');
  await writeAcl(SITE_ACL);
  await local(`addpol ${POLICY} default`);
  await add(ACCOUNT, PASSWORD);
  await start();

  const host = `kdc.${namespace.name}.svc`;
  await eventually(() => sh(`timeout 2 bash -c ': <>/dev/tcp/${host}/749'`));

  return {
    kind: "mit",
    realm: REALM,
    namespace,
    spec: {
      realm: REALM,
      kdcs: [host],
      mit: {
        adminServer: host,
        adminPrincipal: ACCOUNT,
        passwordSecretRef: { name: "site-admin", key: "password" },
      },
    },
    secrets: [{ kind: "Secret", metadata: { name: "site-admin" }, stringData: { password: PASSWORD } }],
    account: ACCOUNT,
    add,
    setPassword: (name, password) => change(`cpw -pw ${quoted(password)} ${name}`, "changed."),
    disable: (name) => change(`modprinc -allow_tix ${name}`, "modified."),
    remove: (name) => change(`delprinc -force ${name}`, "deleted."),
    async entry(name) {
      const text = await local(`getprinc ${name}`);
      if (text.includes("Principal does not exist")) return undefined;
      const [, failed, version] = /Failed password attempts: (\d+).*?Key: vno (\d+)/s.exec(text) ?? [];
      if (!version) throw new Error(text);
      return { version: +version, enabled: !text.includes("DISALLOW_ALL_TIX"), failedLogins: +failed };
    },
    stop,
    start,
    sh,
    local,
    setAcl: async (lines) => (await writeAcl(lines), await stop(["kadmind"]), start(["kadmind"])),
  };
}

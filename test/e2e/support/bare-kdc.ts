import { randomBytes } from "node:crypto";
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem";
import { Effect, Exit, Layer, ManagedRuntime, Redacted, Scope } from "effect";
import { Kadmin } from "../../../src/backends/managed/kadmin/kadmin.ts";
import { encodeKeytab } from "../../../src/kerberos/keytab.ts";
import { realmKeys } from "../../../src/kerberos/realm-keys.ts";
import { Kube } from "../../../src/kube/kube.ts";
import { randomKey } from "../../unit/kerberos/random-key.ts";
import { cluster } from "./cluster.ts";
import { createNamespace } from "./namespace.ts";
import { waitPodReady } from "./status.ts";

export const REALM = "BARE.EXAMPLE";

// One file serves as both krb5.conf and kdc.conf. The reader table is tiny, so that a leak soon shows.
const CONFIG = `
[libdefaults]
  default_realm = ${REALM}
  dns_lookup_kdc = false
  dns_canonicalize_hostname = false
[kdcdefaults]
  kdc_listen = 127.0.0.1:8888
  kdc_tcp_listen = 127.0.0.1:8888
[realms]
  ${REALM} = {
    kdc = 127.0.0.1:8888
    admin_server = 127.0.0.1:8749
    kpasswd_server = 127.0.0.1:8464
    kadmind_port = 8749
    kpasswd_port = 8464
    acl_file = /tmp/acl
    key_stash_file = /tmp/stash
    database_module = main
    master_key_type = aes256-cts-hmac-sha1-96
    max_life = 3d
    max_renewable_life = 30d
    iprop_enable = true
    iprop_port = 8750
    iprop_logfile = /var/lib/krb5kdc/db/principal.ulog
    iprop_ulogsize = 1000
  }
[dbmodules]
  main = {
    db_library = klmdb
    database_name = /var/lib/krb5kdc/db/principal
    disable_last_success = true
    max_readers = 8
  }
[plugins]
  kadm5_auth = {
    disable = self
  }
`;

/** A workload's principal with one random key. */
export const principal = (name: string, fields = {}) => ({
  name,
  keys: [randomKey(18, 1)],
  enabled: true,
  service: true,
  selfService: false,
  passwordExpires: false,
  attributes: {},
  ...fields,
});

/** A pod with MIT's tools and an empty volume, and the Kadmin service for it. No operator takes part. */
export async function bareKdc() {
  const namespace = await createNamespace("kadmin");
  const kubeLayer = Kube.layer({
    fieldManager: "test",
    kubeconfig: cluster.kubeconfig,
    context: cluster.context,
  });
  const runtime = ManagedRuntime.make(
    Layer.provideMerge(Kadmin.layer, Layer.merge(kubeLayer, NodeFileSystem.layer)),
  );
  const run = (effect) => runtime.runPromise(effect);
  const [kube, kadmin] = await run(Effect.all([Kube, Kadmin]));
  const keys = realmKeys(REALM, Redacted.make(randomBytes(32)));
  const target = { namespace: namespace.name, pod: "bare", container: "kdc" };

  const env = { KRB5_CONFIG: "/tmp/conf", KRB5_KDC_PROFILE: "/dev/null", KRB5RCACHEDIR: "/tmp", USER: "kdc" };
  const container = {
    name: "kdc",
    image: cluster.kdcImage,
    command: ["sleep", "infinity"],
    env: Object.entries(env).map(([name, value]) => ({ name, value })),
    volumeMounts: [
      { name: "data", mountPath: "/var/lib/krb5kdc" },
      { name: "tmp", mountPath: "/tmp" },
    ],
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } },
  };
  const spec = {
    containers: [container],
    volumes: [
      { name: "data", emptyDir: {} },
      { name: "tmp", emptyDir: { medium: "Memory" } },
    ],
    securityContext: { runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" } },
    shareProcessNamespace: true,
    terminationGracePeriodSeconds: 0,
  };
  await waitPodReady(await namespace.apply({ kind: "Pod", metadata: { name: "bare" }, spec }));

  /** Runs a script, and gives all that it printed. */
  const sh = (script: string) =>
    Effect.gen(function* () {
      const exec = yield* kube.exec({
        ...target,
        command: ["bash", "-c", `exec 2>&1 </dev/null; ${script}`],
      });
      const chunks = [];
      for (let chunk; (chunk = yield* exec.read);) chunks.push(chunk);
      return Buffer.concat(chunks).toString("latin1");
    }).pipe(Effect.scoped, run);
  const put = (path: string, bytes) => sh(`base64 -d >${path} <<<${Buffer.from(bytes).toString("base64")}`);
  const putKeytab = (path, { name, keys }) =>
    put(path, encodeKeytab(keys.map((key) => ({ realm: REALM, name, key }))));

  await put("/tmp/conf", CONFIG);
  await put("/tmp/acl", `admin/admin@${REALM} *e\n*@${REALM} ci *1@${REALM}\n`);
  await putKeytab("/tmp/stash", { name: "K/M", keys: [keys.master] });

  /** Runs an effect in a scope that stays open until `close`. */
  const keepOpen = async (effect) => {
    const scope = await run(Scope.make());
    const value = await run(Scope.extend(effect, scope));
    return { ...value, close: () => run(Scope.close(scope, Exit.void)) };
  };

  return {
    keys,
    target,
    kube,
    kadmin,
    run,
    sh,
    putKeytab,
    keepOpen,
    open: (as = keys) => keepOpen(kadmin.open({ ...target, keys: as })),
    local: (...commands: string[]) =>
      sh(`SS_READLINE_PATH=none kadmin.local <<'END'\n${commands.join("\n")}\nEND`),
    dispose: () => runtime.dispose(),
  };
}

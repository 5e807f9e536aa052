import { join } from "node:path";
import { Either, Redacted } from "effect";
import { build } from "rolldown";
import { decodeKeytab } from "../../../src/kerberos/keytab.ts";
import { createClient } from "../../e2e/support/client.ts";
import { exec } from "../../e2e/support/exec.ts";
import type { Namespace } from "../../e2e/support/namespace.ts";
import { OPERATOR, operatorNamespace } from "../../e2e/support/operator.ts";
import { ROOT } from "../../e2e/support/process.ts";
import { KEY_TYPE } from "./cipher.ts";
import type { Job, Target } from "./driver.ts";

// The 64 requests in flight fit into one socket's receive buffer. If one is lost all the same, the timeout ends the
// wait for its reply. The image's two variables save memory at the cost of time.
const START = `for _ in {1..64}; do exec {socket}<>"/dev/udp/$1"; sockets+=("$socket"); done
unset NODE_OPTIONS MALLOC_MMAP_THRESHOLD_
exec timeout --verbose 120 node --expose-gc --single-threaded-gc --input-type=module - "$0" "\${sockets[@]}"`;

/** The KDC of this pod, with the principal of this keytab as its client. */
export async function targetOf(ns: Namespace, pod: string, keytab: Buffer): Promise<Target> {
  const { realm, name, key } = Either.getOrThrow(decodeKeytab(keytab)).find(
    ({ key }) => key.type === KEY_TYPE,
  )!;
  const host = (await ns.get("Pod", pod)).status.podIP;
  return { host, port: 8088, realm, client: name, key: Redacted.value(key.value).toString("hex") };
}

/** Starts a pod of the operator's image, which has Node. Gives a function that runs driver.ts there. */
export async function startDriver(ns: Namespace) {
  const [{ image }] = (await operatorNamespace.get("Deployment", OPERATOR)).spec.template.spec.containers;
  const [pod, { output }] = await Promise.all([
    createClient(ns, { name: "driver", image }),
    build({ input: join(ROOT, "test/bench/logins/driver.ts"), platform: "node", write: false }),
  ]);
  return async (job: Job): Promise<Record<string, number>> =>
    JSON.parse(
      await exec(pod, ["bash", "-ec", START, JSON.stringify(job), `${job.host}/${job.port}`], output[0].code),
    );
}

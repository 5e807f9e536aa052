import { usage } from "../../bench/operator.ts";
import { exec } from "../support/exec.ts";
import type { Namespace } from "../support/namespace.ts";
import { leaderPod, OPERATOR } from "../support/operator.ts";
import { inKdc } from "../support/realm.ts";

export type Reading = Record<string, number>;

// A pod's containers share their process ids, and a process may end while it is being read.
const OF_KDC_POD = `
echo "memory, KiB=$(cat /proc/[0-9]*/status 2>/dev/null | awk '$1 == "RssAnon:" { sum += $2 } END { print sum }')"
echo "processes=$(echo /proc/[0-9]* | wc -w)"
echo "descriptors=$(echo /proc/[0-9]*/fd/* | wc -w)"
echo "volume, KiB=$(du -sk /var/lib/krb5kdc | cut -f 1)"
echo "files=$(find /var/lib/krb5kdc /tmp -type f 2>/dev/null | wc -l)"
echo "/tmp, KiB=$(du -sk /tmp 2>/dev/null | cut -f 1)"
kdb5_util tabdump -H keyinfo | awk '!names[$1]++ { n++ } !versions[$1 " " $3]++ { v++ }
  END { print "principals=" n; print "key versions=" v }'`;

async function ofKdc(ns: Namespace, pod: string): Promise<Reading> {
  const lines = (await inKdc(ns, pod, OF_KDC_POD)).trim().split("\n");
  return Object.fromEntries(
    lines.map((line) => line.split("=")).map(([name, value]) => [`${pod}: ${name}`, Number(value)]),
  );
}

/** What must not grow, of the operator, of each KDC and of the keytab Secrets. */
export async function takeReading(ns: Namespace, kdcs: string[]): Promise<Reading> {
  const operator = { namespace: OPERATOR, pod: (await leaderPod()).metadata.name, container: "operator" };
  const secrets = await ns.list("Secret");
  return Object.assign(
    {
      "operator: memory, KiB": Math.round(1024 * (await usage()).rss),
      "operator: descriptors": (await exec(operator, ["ls", "/proc/1/fd"])).trim().split("\n").length,
      "Secrets: KiB": Math.round(JSON.stringify(secrets).length / 1024),
    },
    ...(await Promise.all(kdcs.map((pod) => ofKdc(ns, pod)))),
  );
}

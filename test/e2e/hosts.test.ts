import { beforeAll, describe, expect, test } from "vitest";
import type { Manifest } from "./support/api.ts";
import { cluster } from "./support/cluster.ts";
import { eventually } from "./support/eventually.ts";
import { createWorkbench, type Workbench } from "./support/workbench.ts";

let realm: Workbench;

beforeAll(async () => {
  realm = await createWorkbench("hosts");
});

const full = (name: string) => `${name}.${realm.ns.name}.svc.cluster.local`;

const podHosts = (set: string, ...ordinals: number[]) => ordinals.map((n) => full(`${set}-${n}.peers`));

/** Only its spec matters here, so a scheduling gate keeps its pods from running. */
const statefulSet = (name: string, replicas: number): Manifest => ({
  kind: "StatefulSet",
  metadata: { name },
  spec: {
    replicas,
    serviceName: "peers",
    selector: { matchLabels: { app: name } },
    template: {
      metadata: { labels: { app: name } },
      spec: {
        schedulingGates: [{ name: "example.com/never" }],
        securityContext: { runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" } },
        containers: [
          {
            name: "main",
            image: cluster.kdcImage,
            securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } },
          },
        ],
      },
    },
  },
});

const scale = (name: string, replicas: number) => realm.ns.patch("StatefulSet", name, { spec: { replicas } });

/** Each host in the Secret's keytab, with its key's version and value. */
async function keysIn(name: string): Promise<Record<string, string>> {
  const secret = await realm.ns.get("Secret", name);
  const listing = await realm.client.run("klist -kK krb5.keytab", { secret });
  const rows = [...listing.matchAll(/^ *(\d+) \S+\/(\S+)@EXAMPLE\.COM \((\w+)\)/gm)];
  return Object.fromEntries(rows.map(([, version, host, key]) => [host, `${version} ${key}`]));
}

const waitHosts = (name: string, hosts: string[]) =>
  eventually(async () => {
    const keys = await keysIn(name);
    expect(Object.keys(keys).sort()).toEqual([...hosts].sort());
    return keys;
  });

/** Gets a ticket for each host as a client names it, and opens the ticket with the keytab. */
const accepts = (secret: Manifest, service: string, hosts: string[]) =>
  realm.client.run('kinit -k -t krb5.keytab "$1/$2"; kvno -k krb5.keytab -S "$@"', {
    secret,
    args: [service, ...hosts],
  });

describe.concurrent("hosts", () => {
  test("one keytab accepts tickets for a pod's name, a Service's and an outside one", async () => {
    await realm.ns.apply(statefulSet("web", 1));
    const hosts = {
      statefulSets: [{ name: "web" }],
      services: [{ name: "web" }],
      names: ["www.example.com"],
    };
    const secret = await realm.publish("web", [{ name: "HTTP", hosts }]);
    const names = [...podHosts("web", 0), full("web"), "www.example.com"];
    await waitHosts("web", names);
    expect((await accepts(secret, "HTTP", names)).match(/keytab entry valid/g)).toHaveLength(3);
    expect((await realm.ns.get("Principals", "web")).status.totalPrincipalCount).toBe(3);
    expect(await realm.standing("HTTP")).toBe("absent");
  });

  test("shortNames adds the three shorter forms, and turning it off revokes them", async () => {
    const entry = (shortNames: boolean) => [
      { name: "ldap", hosts: { services: [{ name: "dir", shortNames }] } },
    ];
    const names = ["dir", `dir.${realm.ns.name}`, `dir.${realm.ns.name}.svc`, full("dir")];
    const secret = await realm.publish("dir", entry(true));
    expect((await accepts(secret, "ldap", names)).match(/keytab entry valid/g)).toHaveLength(4);

    await realm.publish("dir", entry(false));
    await waitHosts("dir", [full("dir")]);
    expect(await realm.standing("ldap/dir")).toBe("disabled");
  });

  test("principals follow a StatefulSet up and down, and no pod's key ever changes", async () => {
    await realm.ns.apply(statefulSet("kafka", 3));
    await realm.publish("kafka", [{ name: "kafka", hosts: { statefulSets: [{ name: "kafka" }] } }]);
    const three = await waitHosts("kafka", podHosts("kafka", 0, 1, 2));

    await scale("kafka", 5);
    const five = await waitHosts("kafka", podHosts("kafka", 0, 1, 2, 3, 4));
    expect(five).toMatchObject(three);
    await accepts(await realm.ns.get("Secret", "kafka"), "kafka", Object.keys(five));

    await scale("kafka", 3);
    expect(await waitHosts("kafka", Object.keys(three))).toEqual(three);
    const last = `kafka/${podHosts("kafka", 4)[0]}`;
    await eventually(async () => expect(await realm.standing(last)).toBe("disabled"));

    await scale("kafka", 5);
    expect(await waitHosts("kafka", Object.keys(five))).toEqual(five);
    expect(await realm.standing(last)).toBe("enabled");
  });
});

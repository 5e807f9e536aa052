import { setTimeout as sleep } from "node:timers/promises";
import type { Site } from "../e2e/support/external-kdc.ts";
import { type MitSite, startMitSite } from "../e2e/support/mit-site.ts";
import { type Samba, startSamba } from "../e2e/support/samba.ts";
import { type BareClient, bareKadmin, bareLdap } from "./bare-creates.ts";
import { measureFloor } from "./floor.ts";
import { range, timed } from "./measure.ts";
import { scrape, usage } from "./operator.ts";
import type { Size } from "./sizes.ts";
import { createExternalStage, removeNamespaces } from "./stage.ts";
import { ownSecrets } from "./throughput.ts";

interface KdcKind<S extends Site> {
  start: () => Promise<S>;
  bareClient: (site: S, ours: S, model: string) => Promise<BareClient>;
  /** The requests and logins that the KDC logs during `wait`. */
  requestsDuring: (site: S, wait: () => Promise<void>) => Promise<number>;
}

export const MIT: KdcKind<MitSite> = {
  start: startMitSite,
  bareClient: bareKadmin,
  async requestsDuring(site, wait) {
    const count = async () => Number(await site.sh("grep -cE ': (Request:|AS_REQ|TGS_REQ) ' /site/log"));
    const before = await count();
    await wait();
    return (await count()) - before;
  },
};

export const ACTIVE_DIRECTORY: KdcKind<Samba> = {
  start: startSamba,
  bareClient: bareLdap,
  // Samba logs searches and logins from this level on, which would slow down the other measurements.
  async requestsDuring(site, wait) {
    await site.run("smbcontrol", "all", "debug", "5");
    await wait();
    await site.run("smbcontrol", "all", "debug", "0");
    return (
      (await site.namespace.logs("dc")).match(/LDAP Query: |Kerberos: (AS|TGS)-REQ \S+ from/g)?.length ?? 0
    );
  },
};

const RESYNCS_AT_REST = 3;

const secondsIn = (operation: string) =>
  new RegExp(`^krb_operator_external_kdc_duration_seconds_sum\\{.*"${operation}"`);

/** The time of the work, with the operator's CPU time and the sums of its calls to the KDC. Logins overlap, and include their wait for a turn. */
async function withShares(name: string, work: () => Promise<unknown>) {
  const [cpu, calls] = [await usage(), await scrape()];
  const time = await timed(work);
  const [cpuAfter, callsAfter] = [await usage(), await scrape()];
  const spent = (operation: string) =>
    1000 * (callsAfter(secondsIn(operation)) - calls(secondsIn(operation)));
  return {
    [name]: time,
    [`${name}Cpu`]: cpuAfter.cpuMs - cpu.cpuMs,
    [`${name}Reads`]: spent("read"),
    [`${name}Writes`]: spent("write"),
    [`${name}Logins`]: spent("login"),
  };
}

/** The operator on one KDC, and a bare client on a second, so that both meet databases of the same size. */
export async function measureExternal<S extends Site>(prefix: string, kind: KdcKind<S>, size: Size) {
  const site = await kind.start();
  const stage = await createExternalStage(site);
  await stage.add("one-0");
  const burst = await withShares("burst", () => stage.burst("many", size.burst));
  await stage.verify("many", size.burst);
  const atRest = await kind.requestsDuring(site, () => sleep(size.resyncSeconds * 1000 * RESYNCS_AT_REST));
  const entries = await withShares("entries", () => stage.add("entries", ownSecrets("entry", size.burst)));
  await stage.verify("entry", size.burst);
  const { burstFloor, entriesFloor } = await measureFloor(stage, { ...size, singles: 1 });

  const other = await kind.start();
  const create = await kind.bareClient(other, site, "one-0");
  // So that no resync takes CPU time from the bare client.
  await stage.remove();
  const burstCreates = await create(range(size.burst).map((n) => `many-${n}`));
  const entriesCreates = await create(range(size.burst).map((n) => `entry-${n}`));
  await removeNamespaces([site.namespace, other.namespace]);

  const figures = {
    ...burst,
    burstFloor,
    burstCreates,
    ...entries,
    entriesFloor,
    entriesCreates,
    atRest: atRest / RESYNCS_AT_REST,
  };
  return Object.fromEntries(Object.entries(figures).map(([name, value]) => [`${prefix}.${name}`, value]));
}

import { expect, test } from "vitest";
import { CLIENT_NAMES, SERVICE } from "../libraries/programs.ts";
import { expectOnlyInterruptedLogins, KEYTAB, startTraffic, type Traffic } from "../libraries/traffic.ts";
import { createClient } from "../support/client.ts";
import { clientLibrariesImage } from "../support/cluster.ts";
import { eventually } from "../support/eventually.ts";
import type { Site } from "../support/external-kdc.ts";
import { principals } from "../support/manifests.ts";
import { createNamespace } from "../support/namespace.ts";
import { finishRotation, holdSecondWait, secretOf, stageRotation, waitMounted } from "../support/rotation.ts";
import { addExternalKdc, CORP, startSite } from "../support/sites.ts";
import { waitReady } from "../support/status.ts";

const ROTATIONS = 3;

// Each client has an account of its own, as each pod should: a KDC adds up the wrong keys of all that share one.
const accounts = (prefix: string) => CLIENT_NAMES.map((_, at) => `${prefix}-${at}`);

async function createRealm(kind: Site["kind"], clients: string[]) {
  const [ns, site, image] = await Promise.all([
    createNamespace("traffic"),
    startSite(kind),
    clientLibrariesImage(),
  ]);
  // Short, so that the old keys are dropped under traffic too. No round keeps its ticket for so long.
  await addExternalKdc(ns, site, { tickets: { maxLifetime: "20s" } });
  const names = [SERVICE, ...clients];
  const owner = await waitReady(await ns.apply(principals("app", CORP, names)));
  const pod = await createClient(ns, { image, mounts: { "/krb": "app" } });
  const entries = () => Promise.all(names.map(async (name) => (await site.entry(name))!));
  const versions = async () => (await entries()).map(({ version }) => version);

  /** Rotates, with traffic before and after each refresh of the mount, until the old keys are gone. */
  async function rotateUnder(all: Record<string, Traffic>) {
    const tenMoreRounds = () => Promise.all(Object.values(all).map((traffic) => traffic.tenMoreRounds()));
    const beforeAndAfterRefresh = async () => {
      await tenMoreRounds();
      await waitMounted(pod, owner);
      await tenMoreRounds();
    };
    try {
      await tenMoreRounds();
      for (let rotation = 0; rotation < ROTATIONS; rotation++) {
        const next = (await versions()).map((version) => version + (kind === "mit" ? 2 : 1));
        await stageRotation(owner);
        await beforeAndAfterRefresh();
        if (kind === "mit") {
          await holdSecondWait(ns, owner, versions);
          await beforeAndAfterRefresh();
        }
        await finishRotation(owner);
        await beforeAndAfterRefresh();
        expect(await versions()).toEqual(next);
        await eventually(async () => {
          const listing = await pod.run("klist.mit -k krb5.keytab", { secret: await secretOf(owner) });
          expect(new Set(listing.match(/^ *\d+ /gm)!.map(Number))).toEqual(new Set(next));
        });
        await beforeAndAfterRefresh();
      }
    } finally {
      await Promise.all(Object.values(all).map((traffic) => traffic.stop()));
      for (const [title, traffic] of Object.entries(all)) console.log(traffic.report(title));
    }
  }
  return {
    pod,
    entries,
    rotateUnder,
    inRealm: (some: string[]) => some.map((name) => `${name}@${site.realm}`),
  };
}

test("on MIT, no client fails twice in a row through three rotations", async () => {
  const clients = accounts("client");
  const { pod, rotateUnder, inRealm } = await createRealm("mit", clients);
  const traffic = await startTraffic(pod, { principals: inRealm(clients) });
  await rotateUnder({ MIT: traffic });
  expectOnlyInterruptedLogins(traffic, 2 * ROTATIONS);
});

test("on Active Directory, three rotations refuse no ticket, and no login of a client that tries KEYTAB.next", async () => {
  const [careful, plain] = [accounts("careful"), accounts("plain")];
  const { pod, entries, rotateUnder, inRealm } = await createRealm("activeDirectory", [...careful, ...plain]);
  const [withNext, without] = await Promise.all([
    startTraffic(pod, { principals: inRealm(careful), keytabs: [KEYTAB, `${KEYTAB}.next`, KEYTAB] }),
    startTraffic(pod, { principals: inRealm(plain), hasLoginGap: true }),
  ]);
  await rotateUnder({ "Active Directory, with KEYTAB.next": withNext, "Active Directory, plain": without });

  expectOnlyInterruptedLogins(withNext, 0);
  expectOnlyInterruptedLogins(without, 0);
  // Otherwise no client has met the gap.
  expect(withNext.tallies.some(({ refusedLogins }) => refusedLogins > 0)).toBe(true);
  // A login that works clears the count, and a locked account has none.
  for (const entry of await entries()) expect(entry).toMatchObject({ enabled: true, failedLogins: 0 });
});

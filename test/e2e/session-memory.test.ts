import { expect, onTestFinished, test } from "vitest";
import { randomKey } from "../unit/kerberos/random-key.ts";
import { bareKdc, principal, REALM } from "./support/bare-kdc.ts";

// The shells and the two writers, without the shell that runs this.
const SESSION_KIB = `awk -v self=$$ '$1 == "Name:" { name = $2 } $1 == "Pid:" { pid = $2 }
  $1 == "RssAnon:" && pid != self && name ~ /^(bash|kadmin.local|kdb5_util)$/ { sum += $2 }
  END { print sum }' /proc/[0-9]*/status`;

test("a kadmin session's processes do not grow with the number of its writes", async () => {
  const kdc = await bareKdc();
  const session = await kdc.open();
  onTestFinished(async () => {
    await session.close();
    await kdc.dispose();
  });
  await kdc.run(session.fill([principal(`krbtgt/${REALM}`)]));

  const apply = async (change) =>
    expect((await kdc.run(session.apply([change]))).get("brief")._tag).toBe("Written");
  const stored = () => session.principals.get("brief");
  const kibAfter = async (rounds: number) => {
    for (let round = 0; round < rounds; round++) {
      await apply({ _tag: "Create", after: principal("brief") });
      await apply({ _tag: "Update", before: stored(), after: { ...stored(), keys: [randomKey(18, 2)] } });
      await apply({ _tag: "Remove", before: stored() });
    }
    // A write's subshell may still be ending, but no longer once this has been answered.
    await kdc.run(session.position);
    return Number(await kdc.sh(SESSION_KIB));
  };

  const warm = await kibAfter(50);
  expect(warm).toBeGreaterThan(1000);
  expect((await kibAfter(400)) - warm).toBeLessThan(80);
});

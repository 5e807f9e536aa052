import { test } from "vitest";
import { AES128, AES256, createLibraryRealm, holdAtTransitKey, waitOnlyKey } from "../libraries/realm.ts";
import { expectOnlyInterruptedLogins, startTraffic } from "../libraries/traffic.ts";
import { finishRotation, stageRotation, waitMounted } from "../support/rotation.ts";

test.concurrent.for([
  { strategy: "KeepType", types: [AES256, AES256, AES256], switches: 6 },
  { strategy: "Alternate", types: [AES128, AES256, AES128], switches: 3 },
])("no client fails twice in a row through three rotations with $strategy", async (row) => {
  const { strategy, types, switches } = row;
  // Short, so that the old keys are dropped under traffic too.
  const realm = await createLibraryRealm("traffic", { tickets: { maxLifetime: "20s" } }, { strategy });
  const { owner, pod } = realm;
  const traffic = await startTraffic(pod);
  const beforeAndAfterRefresh = async () => {
    await traffic.tenMoreRounds();
    await waitMounted(pod, owner);
    await traffic.tenMoreRounds();
  };

  try {
    await traffic.tenMoreRounds();
    for (const [index, type] of types.entries()) {
      const version = index + 2;
      await stageRotation(owner);
      await beforeAndAfterRefresh();
      if (strategy === "KeepType") {
        await holdAtTransitKey(realm, `${version} ${AES128}`);
        await beforeAndAfterRefresh();
      }
      await finishRotation(owner);
      await beforeAndAfterRefresh();
      await waitOnlyKey(realm, `${version} ${type}`);
      await beforeAndAfterRefresh();
    }
  } finally {
    await traffic.stop();
    console.log(traffic.report(strategy));
  }
  expectOnlyInterruptedLogins(traffic, switches);
});

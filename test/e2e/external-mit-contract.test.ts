import { afterAll, beforeAll } from "vitest";
import { backendContract } from "../contract/backend.ts";
import { killContract } from "../contract/kill.ts";
import { mitClientPod } from "./support/mit-client.ts";
import { startMitSite } from "./support/mit-site.ts";

let pod: Awaited<ReturnType<typeof mitClientPod>>;
beforeAll(async () => void (pod = await mitClientPod(await startMitSite())));
afterAll(() => pod?.dispose());

backendContract("an external MIT KDC", async () => pod.testKdc);
killContract("an external MIT KDC", async () => pod.testKdc);

import { afterAll, beforeAll } from "vitest";
import { backendContract } from "../contract/backend.ts";
import { killContract } from "../contract/kill.ts";
import { startDomain, type TestDomain } from "./active-directory/domain.ts";
import { nameTests } from "./active-directory/names.ts";

let domain: TestDomain;
beforeAll(async () => void (domain = await startDomain()));
afterAll(() => domain?.close());

backendContract("Samba", async () => domain.testKdc());
killContract("Samba", async () => domain.testKdc());
nameTests(() => domain);

import { backendContract } from "../../contract/backend.ts";
import { killContract } from "../../contract/kill.ts";
import { keys } from "../server/fixtures.ts";
import { KDC_KINDS, MemoryExternalKdc, memoryKdc } from "../support/memory-external-kdc.ts";
import type { MemoryKdc } from "../support/memory-kdc.ts";

const testKdc = (kdc: MemoryKdc) => ({
  keys,
  keysOfAllTypes: kdc instanceof MemoryExternalKdc && kdc.kind === "activeDirectory",
  refusedName: "-refused",
  connect: async () => ((kdc.down = false), kdc.connect(keys)),
  disconnect: async () => (kdc.down = true),
  add: async (name, password) => kdc.setPassword(name, password),
  disable: async (name) => kdc.edit(name, { enabled: false }),
  remove: async (name) => kdc.entries.delete(name),
  logsIn: async (name, keytab) => kdc.logsIn(name, keytab),
  logsInByPassword: async (name, password) => kdc.logsInByPassword(name, password),
});

for (const kind of KDC_KINDS) {
  const title = `a KDC in memory of the kind ${kind}`;
  backendContract(title, async () => testKdc(memoryKdc(kind, keys.realm)));
  if (kind === "managed") continue;
  killContract(title, async () => {
    const kdc = new MemoryExternalKdc(kind, keys.realm);
    const base = testKdc(kdc);
    return {
      ...base,
      connect: () => ((kdc.stepsLeft = Infinity), base.connect()),
      setPassword: base.add,
      killAfter: (steps) => void (kdc.stepsLeft = steps),
    };
  });
}

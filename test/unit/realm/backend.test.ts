import { backendContract } from "../../contract/backend.ts";
import { keys } from "../server/fixtures.ts";
import { MemoryKdc } from "../support/memory-kdc.ts";

for (const kind of ["keys", "passwords"] as const) {
  backendContract(`a KDC in memory that takes ${kind}`, async () => {
    const kdc = new MemoryKdc(keys.realm, kind);
    return {
      keys,
      refusedName: "-refused",
      connect: async () => kdc.connect(),
      disconnect: async () => (kdc.down = true),
      add: async (name, password) => kdc.setPassword(name, password),
      disable: async (name) => kdc.edit(name, { enabled: false }),
      remove: async (name) => kdc.entries.delete(name),
      logsIn: async (name, keytab) => kdc.logsIn(name, keytab),
      logsInByPassword: async (name, password) => kdc.logsInByPassword(name, password),
    };
  });
}

import type { Domain } from "../../../src/backends/active-directory/names.ts";

export const domain: Domain = {
  realm: "CORP.EXAMPLE",
  base: "DC=corp,DC=example",
  unit: { dn: "OU=k8s,DC=corp,DC=example", guid: Buffer.alloc(16, 1) },
  spnMappings: ["host=cifs,http"],
};

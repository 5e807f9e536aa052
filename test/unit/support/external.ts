import { principals } from "../../e2e/support/manifests.ts";
import { MemoryExternalKdc } from "./memory-external-kdc.ts";
import { startOperator } from "./operator.ts";

export const EXTERNAL_KINDS = ["mit", "activeDirectory"] as const;

export const GRANTS = { grants: [{ namespaces: ["team", "other"], principals: ["*", "*/*"] }] };

/** An operator with the ExternalKdc `auth/krb`. Objects and Secrets are named as `NAMESPACE/NAME`. */
export async function startExternal(
  kind: (typeof EXTERNAL_KINDS)[number],
  spec: object = {},
  {
    kdc = new MemoryExternalKdc(kind),
    operator = undefined as Awaited<ReturnType<typeof startOperator>> | undefined,
    seed = "krb",
  } = {},
) {
  const running = operator ?? (await startOperator());
  const server = await running.addServer({ ...GRANTS, ...spec }, { kdc, seed });
  const ask = (object: string, list: Array<string | object>, more: object = {}) => {
    const [namespace, name] = object.split("/");
    return running.apply(namespace, principals(name, server.ref, list, more));
  };
  return {
    ...running,
    server,
    kdc,
    ask,
    logsIn: server.logsIn,
    data: (secret: string) => running.cluster.get("Secret", secret)?.data,
    version: (name: string) => kdc.entries.get(name)!.keys[0].version,
    /** Each key of the keytab, as `VERSION/TYPE`. */
    keysIn: (secret: string, name: string, dataKey?: string) =>
      running.keytab(secret, name, dataKey).map(({ version, type }) => `${version}/${type}`),
    /** A new operator. `meanwhile` runs before its server is available. */
    async restart(meanwhile: (next: typeof running) => unknown = () => {}, nextSpec = spec) {
      const next = await running.restart();
      await meanwhile(next);
      return startExternal(kind, nextSpec, { kdc, operator: next, seed });
    },
  };
}

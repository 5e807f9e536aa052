import { expect } from "vitest";
import { api } from "./api.ts";
import { eventually } from "./eventually.ts";
import type { Namespace } from "./namespace.ts";

const PROBE = "admission-probe";

/**
 * Makes the API server refuse each create and update, or else the `operations`, of these resources in the namespace for which the CEL
 * expression is false. Waits until that is in force, and gives a function that ends it.
 */
export async function requireOnWrite(
  namespace: Namespace,
  resources: string[],
  expression: string,
  operations: string[] = [],
) {
  const metadata = { name: namespace.name };
  const rule = { apiGroups: ["*"], apiVersions: ["*"] };
  const resourceRules = [
    { ...rule, operations: ["CREATE", "UPDATE"], resources: ["configmaps"] },
    { ...rule, operations: operations.length > 0 ? operations : ["CREATE", "UPDATE"], resources },
  ];
  const namespaceSelector = { matchLabels: { "kubernetes.io/metadata.name": namespace.name } };
  const validations = [
    { expression: `request.name != '${PROBE}'` },
    {
      expression: `!(request.resource.resource in ${JSON.stringify(resources)}) || (${expression})`,
      message: "refused by policy",
    },
  ];
  const kinds = {
    ValidatingAdmissionPolicy: {
      matchConstraints: { namespaceSelector, resourceRules },
      validations,
    },
    ValidatingAdmissionPolicyBinding: { policyName: namespace.name, validationActions: ["Deny"] },
  };
  const probe = () => namespace.apply({ kind: "ConfigMap", metadata: { name: PROBE } }, { dryRun: true });
  for (const [kind, spec] of Object.entries(kinds)) await api.apply({ kind, metadata, spec });
  await eventually(() => expect(probe()).rejects.toThrow(/ValidatingAdmissionPolicy/));
  return async () => {
    for (const kind of Object.keys(kinds)) await api.remove(kind, namespace.name);
    await eventually(probe);
  };
}

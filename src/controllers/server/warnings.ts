import { millis } from "../../api/fields.ts";
import type { KrbServerSpec } from "../../api/krb-server.ts";
import { meantAsMonths, rotationWarnings } from "../../api/months.ts";
import { keyPath } from "../../kerberos/client-settings.ts";
import type { Pod } from "../../kube/kind.ts";
import { broadGrants, forbiddenTypes, months, type Warning, warningsOf } from "../../servers/warnings.ts";

type Check = (spec: KrbServerSpec) => ReadonlyArray<string>;

const lifetimes: Check = ({ tickets: { maxLifetime, maxRenewableLifetime: renewable } }) =>
  millis(renewable) > 0 && millis(maxLifetime) > millis(renewable)
    ? [
        `spec.tickets.maxLifetime is ${maxLifetime}, which is more than maxRenewableLifetime, ${renewable}. So a renewal shortens a ticket, which then ends ${renewable} after the login, and a later renewal is refused. Raise maxRenewableLifetime, or set it to 0s for no renewals.`,
      ]
    : [];

const unusablePaths: Check = ({
  trusts = [],
  clientConfig: { capaths = {}, realms = {}, libdefaults } = {},
}) => {
  const known = new Set([...trusts.map(({ realm }) => realm), ...Object.keys(realms)]);
  const asksDns = /^(y|yes|t|true|1|on)$/i.test(libdefaults?.["dns_lookup_kdc"]?.trim() ?? "");
  return Object.entries(capaths).flatMap(([far, path]) => {
    const field = `spec.clientConfig.${keyPath("capaths", far)}`;
    const first = trusts.find(({ realm }) => realm === path[0]);
    if (!first) {
      return `${field} begins with ${path[0]}, which is not in spec.trusts. No ticket takes that path unless the trust was made by hand.`;
    }
    const unknown = [...path, far].filter((realm) => !known.has(realm));
    return unknown.length > 0 && first.allow !== "TheirClients" && !asksDns
      ? `Our clients cannot follow ${field}, since krb5.conf has no KDC of ${unknown.join(" or ")}. Add them to spec.clientConfig.realms.`
      : [];
  });
};

const externalAccess: Check = ({ external, replicas }) => {
  if (external?.type === "NodePort" && external.loadBalancerSourceRanges?.length) {
    return [
      "spec.external.loadBalancerSourceRanges has no effect with the type NodePort, so whoever reaches a node may connect.",
    ];
  }
  return external?.type === "LoadBalancer" && external.externalTrafficPolicy === "Local" && replicas > 1
    ? [
        "With spec.external.externalTrafficPolicy Local, a password change from outside fails when the load balancer sends it to a node that has only a replica. Use Cluster, unless it sends straight to pods.",
      ]
    : [];
};

const upkeep: Check = ({ failover, replicas, rotation }) => [
  ...(failover && replicas < 2
    ? ["spec.failover has no effect without a replica. Set spec.replicas to 2 or more."]
    : []),
  ...rotationWarnings(rotation, "spec.rotation"),
];

const passwordAge: Check = ({ people }) =>
  meantAsMonths("spec.people.maxAge", people?.maxAge, () => "each password expires within half an hour");

/** For pods whose namespace refused the default fsGroup, and then assigned none. */
export const podWarnings = (
  { storage, pod }: KrbServerSpec,
  pods: ReadonlyArray<Pod>,
): ReadonlyArray<Warning> => {
  const hasNoGroup = pods.some(({ spec }) => spec?.securityContext?.fsGroup === undefined);
  if (!hasNoGroup || storage.type === "Ephemeral" || pod?.securityContext?.["fsGroup"] !== undefined)
    return [];
  const message =
    "The namespace refuses the default fsGroup and assigns none, so a KDC may be unable to write its volume. Set spec.pod.securityContext.fsGroup to a group that is allowed.";
  return [{ reason: "NoFsGroup", message }];
};

export const specWarnings = warningsOf([
  broadGrants,
  lifetimes,
  months,
  forbiddenTypes,
  unusablePaths,
  externalAccess,
  upkeep,
  passwordAge,
]);

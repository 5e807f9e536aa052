import type { CustomResourceDefinition } from "../kube/kind.ts";
import { type Column, makeCrd } from "../runtime/crd.ts";
import { ExternalKdcs, ExternalKdcSpec, ExternalKdcStatus } from "./external-kdc.ts";
import { KrbServers, KrbServerSpec, KrbServerStatus } from "./krb-server.ts";
import { Principalss, PrincipalsSpec, PrincipalsStatus } from "./principals.ts";

/** Raise it with every released change to a schema, or running clusters will not be upgraded. */
const REVISION = 7;

const ready = (field: string): string => `.status.conditions[?(@.type=="Ready")].${field}`;

const REALM: Column = { name: "Realm", type: "string", jsonPath: ".spec.realm" };
const ADDRESS: Column = { name: "Address", type: "string", jsonPath: ".status.address" };
const READY: Column = { name: "Ready", type: "string", jsonPath: ready("status") };
const REASON: Column = { name: "Reason", type: "string", jsonPath: ready("reason") };
const MESSAGE: Column = { name: "Message", type: "string", jsonPath: ready("message"), priority: 1 };

export const crds = (): ReadonlyArray<CustomResourceDefinition> => [
  makeCrd({
    kind: KrbServers,
    revision: REVISION,
    description: "An MIT Kerberos realm: a KDC with kadmind, and optional read replicas.",
    spec: KrbServerSpec,
    status: KrbServerStatus,
    shortNames: ["krb"],
    categories: ["kerberos"],
    columns: [
      REALM,
      READY,
      REASON,
      { name: "KDCs", type: "integer", jsonPath: ".status.readyReplicas" },
      ADDRESS,
      MESSAGE,
    ],
    scale: {
      specReplicasPath: ".spec.replicas",
      statusReplicasPath: ".status.replicas",
      labelSelectorPath: ".status.selector",
    },
  }),
  makeCrd({
    kind: Principalss,
    revision: REVISION,
    description: "Kerberos principals in a server's realm, published as keytab Secrets.",
    spec: PrincipalsSpec,
    status: PrincipalsStatus,
    categories: ["kerberos"],
    columns: [
      { name: "Server", type: "string", jsonPath: ".status.server" },
      READY,
      REASON,
      { name: "Principals", type: "integer", jsonPath: ".status.totalPrincipalCount" },
      { name: "Rotation", type: "string", jsonPath: ".status.rotation.phase" },
      { name: "Next rotation", type: "string", jsonPath: ".status.rotation.nextTime", priority: 1 },
      MESSAGE,
    ],
  }),
  makeCrd({
    kind: ExternalKdcs,
    revision: REVISION,
    description: "A realm that someone else runs: an MIT KDC, or Active Directory.",
    spec: ExternalKdcSpec,
    status: ExternalKdcStatus,
    categories: ["kerberos"],
    columns: [REALM, READY, REASON, ADDRESS, MESSAGE],
  }),
];

import { Schema } from "effect";
import { defineKind } from "../kube/kind.ts";
import type { KubeObject, ObjectMeta } from "../kube/object.ts";
import { admission, rule } from "../runtime/crd.ts";
import { BackupSpec, BackupStatus } from "./backup.ts";
import { specDecoder } from "./decode.ts";
import { Failover, FailoverStatus } from "./failover.ts";
import {
  between,
  checked,
  defaulted,
  DeletionPolicy,
  Duration,
  immutable,
  keyedBy,
  listOf,
  matching,
  optional,
  PositiveDuration,
  readiness,
  required,
  SecretKeyRef,
  StringMap,
} from "./fields.ts";
import { GROUP, VERSION } from "./names.ts";
import { Admins, People } from "./people.ts";
import { RealmRotation, RealmRotationStatus } from "./realm-rotation.ts";
import {
  DEFAULT_ENCRYPTION_TYPES,
  Denied,
  EncryptionTypes,
  Image,
  InheritedMetadata,
  Kdcs,
  Pod,
  RealmName,
  serverFields,
  serverStatusFields,
} from "./server-fields.ts";

const Storage = Schema.Struct({
  type: defaulted(
    Schema.Literal("Persistent", "Ephemeral").pipe(immutable("storage.type")),
    "Persistent",
    "Ephemeral keeps the database in an emptyDir, and refills it whenever the pod is replaced. Immutable.",
  ),
  size: defaulted(
    matching(/^[0-9]+(\.[0-9]+)?([KMGT]i|[kMGT])$/, 32, "a size such as 500Mi or 1Gi").pipe(
      // quantity() answers a text that is no size with a regular expression.
      rule(
        "!isQuantity(self) || quantity(self).compareTo(quantity(oldSelf)) >= 0",
        "storage.size can only grow",
      ),
    ),
    "1Gi",
    "The size of each KDC's volume. It can only grow.",
  ),
  storageClassName: optional(
    Schema.String.pipe(admission({ maxLength: 253 })),
    "The volumes' StorageClass. Without it, the cluster's default. Immutable.",
  ),
}).pipe(
  rule(
    "has(self.storageClassName) == has(oldSelf.storageClassName) && (!has(self.storageClassName) || self.storageClassName == oldSelf.storageClassName)",
    "storage.storageClassName is immutable",
  ),
);

const Tickets = Schema.Struct({
  maxLifetime: defaulted(PositiveDuration, "24h", "The longest life of a ticket."),
  maxRenewableLifetime: defaulted(Duration, "7d", "How long a ticket can be renewed."),
});

const Trust = Schema.Struct({
  realm: required(RealmName, "The other realm."),
  kdcs: Kdcs,
  allow: defaulted(
    Schema.Literal("TheirClients", "OurClients", "Both"),
    "TheirClients",
    "Whose clients may use the other side's services.",
  ),
  passwordSecretRef: required(SecretKeyRef, "The password that both realms give the trust."),
  pac: optional(
    Schema.Boolean,
    "Whether our clients' tickets for that realm have a PAC. false sets no_auth_data_required on krbtgt/THEIRS@OURS, as a trust with Active Directory needs. Without it, a new trust's tickets have a PAC, and an existing trust stays as it is.",
  ),
});
export type Trust = typeof Trust.Type;

const Protocols = listOf(Schema.Literal("TCP", "UDP"), 2).pipe(
  checked(
    ([first, second]) => first !== second,
    "size(self) == 1 || (size(self) == 2 && self[0] != self[1])",
    "must be TCP, UDP or both, each once",
  ),
);

const NodePorts = Schema.Struct({
  kdc: optional(between(1, 65_535), "The node port for logins."),
  kpasswd: optional(between(1, 65_535), "The node port for password changes."),
}).pipe(
  checked(
    ({ kdc, kpasswd }) => kdc === undefined || kdc !== kpasswd,
    "!has(self.kdc) || !has(self.kpasswd) || self.kdc != self.kpasswd",
    "must give kdc and kpasswd different ports",
  ),
);

// CEL has isIP only from Kubernetes 1.31, so the operator makes the full check.
const IpAddress = matching(
  /^[.:0-9A-Fa-f]+$/,
  45,
  "an IP address without brackets, such as 192.0.2.1 or 2001:db8::1",
);

const External = Schema.Struct({
  type: defaulted(Schema.Literal("LoadBalancer", "NodePort"), "LoadBalancer", "The Service's type."),
  address: optional(
    matching(
      /^([-.A-Za-z0-9]+|\[[:.0-9A-Fa-f]+\])$/,
      253,
      "a host without a port, such as kdc.example.com, 192.0.2.1 or [2001:db8::1]",
    ),
    "The host that outside clients use, with an IPv6 address in brackets. Without it, the load balancer's address.",
  ),
  annotations: optional(StringMap, "Annotations for the Service."),
  protocols: optional(Protocols, "The protocols of the Service's ports. Without it, both."),
  nodePorts: optional(
    NodePorts,
    "Fixed node ports. Without one, the cluster allocates it, or it stays as it is.",
  ),
  sessionAffinity: optional(
    Schema.Literal("ClientIP", "None"),
    "Whether a client stays with one KDC. Without it, ClientIP.",
  ),
  externalTrafficPolicy: optional(
    Schema.Literal("Cluster", "Local"),
    "Local keeps the clients' addresses, and answers only on nodes that have a KDC. Without it, Cluster.",
  ),
  loadBalancerClass: optional(
    matching(/^[-._/A-Za-z0-9]+$/, 317, "a name such as service.k8s.aws/nlb"),
    "The load balancer's implementation. A change replaces the Service, and with it the load balancer.",
  ),
  loadBalancerIP: optional(IpAddress, "The address to ask the load balancer for."),
  loadBalancerSourceRanges: optional(listOf(Schema.String, 256), "The networks that may connect."),
}).pipe(
  checked(
    ({ type, loadBalancerClass, loadBalancerIP }) =>
      type === "LoadBalancer" || (loadBalancerClass ?? loadBalancerIP) === undefined,
    "self.type == 'LoadBalancer' || !(has(self.loadBalancerClass) || has(self.loadBalancerIP))",
    "must have the type LoadBalancer to set loadBalancerClass or loadBalancerIP",
  ),
);
export type External = typeof External.Type;

export const KrbServerSpec = Schema.Struct({
  realm: serverFields.realm,
  realmSecretRef: serverFields.realmSecretRef,
  replicas: defaulted(between(1, 9), 1, "The number of KDCs: a primary, and read replicas for the rest."),
  storage: defaulted(Storage, {}, "Where each KDC keeps its database."),
  deletionPolicy: defaulted(
    DeletionPolicy,
    "Retain",
    "Retain keeps the volumes and the realm Secret when this object is deleted. Delete removes them.",
  ),
  tickets: defaulted(Tickets, {}, "Limits on tickets."),
  purgeAfter: serverFields.purgeAfter,
  encryptionTypes: defaulted(
    EncryptionTypes,
    DEFAULT_ENCRYPTION_TYPES,
    "One or two AES types. A new key has the first, and rotation needs the second to break no login.",
  ),
  grants: serverFields.grants,
  deny: optional(
    Denied,
    "Names that are disabled whoever asks, as patterns like a grant's. Their keys stay, and taking a name out enables it again. admin/admin counts only when it is spelled out.",
  ),
  people: optional(People, "Rules for the passwords of initial principals. {} gives the defaults."),
  admins: optional(Admins, "Principals with limited rights in kadmin, such as a help desk."),
  defaults: serverFields.defaults,
  rotation: optional(RealmRotation, "A schedule for the realm's own keys, as opposed to its principals'."),
  failover: optional(
    Failover,
    "Replaces a primary that is down, and its volume, from the freshest replica. It needs 2 or more replicas.",
  ),
  backup: optional(BackupSpec, "Scheduled, encrypted backups of the database and the realm Secret."),
  trusts: optional(listOf(Trust, 32).pipe(keyedBy("realm")), "Trusts with other realms."),
  clientConfig: serverFields.clientConfig,
  external: optional(External, "A Service and a krb5.conf for clients outside the cluster."),
  image: optional(Image, "The KDC's image. Without it, the operator's --kdc-image."),
  pod: optional(Pod, "Settings for the KDC pods."),
  inheritedMetadata: optional(
    InheritedMetadata,
    "For every object that is made for this server, its pods, volume claims and realm Secret included.",
  ),
  suspend: serverFields.suspend,
}).annotations({ description: "An MIT Kerberos realm: its KDCs, and who may have principals in it." });
export type KrbServerSpec = typeof KrbServerSpec.Type;

export const KrbServerStatus = Schema.Struct({
  ...readiness,
  replicas: optional(Schema.Int, "The number of KDC pods."),
  readyReplicas: optional(Schema.Int, "The number of KDC pods that serve logins."),
  selector: optional(Schema.String, "The KDC pods' label selector, for the scale subresource."),
  address: optional(Schema.String, "The DNS name of the realm's Service."),
  rotation: optional(RealmRotationStatus, "The state of the realm's own keys."),
  failover: optional(FailoverStatus, "The state of failover, while spec.failover is set."),
  backup: optional(BackupStatus, "The state of scheduled backups, while spec.backup is set."),
  ...serverStatusFields,
}).annotations({ description: "What the operator last saw." });
export type KrbServerStatus = typeof KrbServerStatus.Type;

/** As stored: the spec may predate this schema, so it is decoded before use. */
export interface StoredKrbServer extends KubeObject {
  readonly spec?: unknown;
  readonly status?: KrbServerStatus;
}

export interface KrbServer {
  readonly metadata: ObjectMeta;
  readonly spec: KrbServerSpec;
}

export const KrbServers = defineKind<StoredKrbServer>(`${GROUP}/${VERSION}`, "KrbServer", "krbservers");

export const decodeKrbServerSpec = specDecoder(KrbServerSpec);

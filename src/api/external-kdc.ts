import { Schema } from "effect";
import { defineKind } from "../kube/kind.ts";
import type { KubeObject, ObjectMeta } from "../kube/object.ts";
import { admission, rule } from "../runtime/crd.ts";
import { specDecoder } from "./decode.ts";
import {
  between,
  checked,
  DataKey,
  defaulted,
  DeletionPolicy,
  DnsName,
  listOf,
  matching,
  optional,
  PositiveDuration,
  readiness,
  required,
  SecretKeyRef,
} from "./fields.ts";
import { GROUP, VERSION } from "./names.ts";
import { NAME_PATTERN } from "./principals.ts";
import {
  Address,
  DEFAULT_ENCRYPTION_TYPES,
  Denied,
  EncryptionTypes,
  Image,
  InheritedMetadata,
  Kdcs,
  Pod,
  serverFields,
  serverStatusFields,
} from "./server-fields.ts";

const SecretName = required(DnsName, "A Secret in this namespace.");
const FileRef = Schema.Struct({ name: SecretName, key: required(DataKey, "The key in its data.") });

const Mit = Schema.Struct({
  adminServer: required(Address, "Where kadmind listens, as host or host:port."),
  adminPrincipal: required(
    matching(new RegExp(NAME_PATTERN), 384, "a principal's name, such as k8s/admin"),
    "The principal that the operator acts as. It needs the rights admci on the names that tenants may have.",
  ),
  passwordSecretRef: optional(SecretKeyRef, "Its password."),
  keytabSecretRef: optional(FileRef, "Its keytab, in place of a password."),
  policy: optional(
    matching(
      /^[A-Za-z0-9_][-._A-Za-z0-9]*$/,
      128,
      "a policy's name of letters, digits, -, _ and ., such as services",
    ),
    "The password policy for new principals. Without it, the KDC's choice.",
  ),
}).pipe(
  checked(
    (mit) => (mit.passwordSecretRef === undefined) !== (mit.keytabSecretRef === undefined),
    "has(self.passwordSecretRef) != has(self.keytabSecretRef)",
    "must have either passwordSecretRef or keytabSecretRef",
  ),
);
export type Mit = typeof Mit.Type;

const LdapsUrl = matching(
  /^ldaps:\/\/([-.A-Za-z0-9]+|\[[:.0-9A-Fa-f]+\])(:[0-9]{1,5})?\/?$/,
  270,
  "ldaps:// and a host with an optional port, such as ldaps://dc1.corp.example",
);

const ActiveDirectory = Schema.Struct({
  urls: required(
    listOf(LdapsUrl, 16).pipe(admission({ minItems: 1 })),
    "The domain controllers. The operator stays with the first that answers, until that one fails.",
  ),
  caSecretRef: optional(
    FileRef,
    "The certificates, as PEM, that sign the domain controllers'. Without it, Node's built-in roots.",
  ),
  bindSecretRef: required(
    Schema.Struct({ name: SecretName }),
    "The account that the operator acts as, under the keys username and password.",
  ),
  organizationalUnit: required(
    matching(/^[A-Za-z]+=[^\n\r\t]+$/, 1024, "a distinguished name such as OU=k8s,DC=corp,DC=example"),
    "Where the operator makes its accounts, as a distinguished name.",
  ),
});
export type ActiveDirectory = typeof ActiveDirectory.Type;

export const ExternalKdcSpec = Schema.Struct({
  realm: serverFields.realm,
  kdcs: Kdcs,
  mit: optional(Mit, "For an MIT KDC. Whether this or activeDirectory is set is immutable."),
  activeDirectory: optional(ActiveDirectory, "For Active Directory."),
  requestsPerSecond: defaulted(
    between(1, 10_000),
    500,
    "The most kadmin commands, LDAP operations and logins that the operator sends in a second.",
  ),
  realmSecretRef: serverFields.realmSecretRef,
  deletionPolicy: defaulted(
    DeletionPolicy,
    "Retain",
    "Retain keeps the realm Secret and the list of principals when this object is deleted. Delete removes them. Neither deletes anything in the KDC.",
  ),
  tickets: defaulted(
    Schema.Struct({
      maxLifetime: defaulted(
        PositiveDuration,
        "24h",
        "The longest life that the KDC gives a ticket. A replaced key stays in keytabs for so long.",
      ),
    }),
    {},
    "What the KDC allows.",
  ),
  purgeAfter: serverFields.purgeAfter,
  encryptionTypes: defaulted(
    EncryptionTypes,
    DEFAULT_ENCRYPTION_TYPES,
    "One or two AES types. On an MIT KDC they are used as in a KrbServer. In Active Directory every key has all of them, and only the SHA-1 types exist.",
  ),
  grants: serverFields.grants,
  deny: optional(
    Denied,
    "Names that are disabled whoever asks, as patterns like a grant's. Their keys stay, and taking a name out enables it again. In Active Directory they match in any case.",
  ),
  defaults: serverFields.defaults,
  clientConfig: serverFields.clientConfig,
  image: optional(
    Image,
    "The image of the pod that runs kadmin and kinit. Without it, the operator's --kdc-image.",
  ),
  pod: optional(Pod, "Settings for that pod."),
  inheritedMetadata: optional(
    InheritedMetadata,
    "For every object that is made for this server, its pod and realm Secret included.",
  ),
  suspend: serverFields.suspend,
})
  .annotations({
    description: "A realm that someone else runs: how to reach it, and who may have principals in it.",
  })
  .pipe(
    checked(
      (spec) => (spec.mit === undefined) !== (spec.activeDirectory === undefined),
      "has(self.mit) != has(self.activeDirectory)",
      "must have either mit or activeDirectory",
    ),
    checked(
      (spec) => !spec.activeDirectory || spec.encryptionTypes.every((type) => type.endsWith("-sha1-96")),
      "!has(self.activeDirectory) || self.encryptionTypes.all(name, name.endsWith('-sha1-96'))",
      "must have only SHA-1 types in encryptionTypes, since Active Directory has no others",
    ),
    rule("has(self.mit) == has(oldSelf.mit)", "the choice of mit or activeDirectory is immutable"),
  );
export type ExternalKdcSpec = typeof ExternalKdcSpec.Type;

export const ExternalKdcStatus = Schema.Struct({
  ...readiness,
  address: optional(Schema.String, "The admin server or the domain controller that the operator writes to."),
  realmId: optional(
    Schema.String,
    "What marks a principal in the KDC as this object's. It comes from the realm Secret.",
  ),
  refusedCredentials: optional(
    Schema.Struct({
      version: required(
        Schema.String,
        "Names the account, and the version of the Secret that has its credentials.",
      ),
      attempts: required(Schema.Int, "How often they were tried."),
      lastTime: required(Schema.String, "When they were last tried."),
    }),
    "Credentials that the KDC called wrong. They are kept here so that a restart does not try them again.",
  ),
  ...serverStatusFields,
}).annotations({ description: "What the operator last saw." });
export type ExternalKdcStatus = typeof ExternalKdcStatus.Type;

/** As stored: the spec may predate this schema, so it is decoded before use. */
export interface StoredExternalKdc extends KubeObject {
  readonly spec?: unknown;
  readonly status?: ExternalKdcStatus;
}

export interface ExternalKdc {
  readonly metadata: ObjectMeta;
  readonly spec: ExternalKdcSpec;
}

export const ExternalKdcs = defineKind<StoredExternalKdc>(
  `${GROUP}/${VERSION}`,
  "ExternalKdc",
  "externalkdcs",
);

export const decodeExternalKdcSpec = specDecoder(ExternalKdcSpec);

/** The Secrets, in its own namespace, that an ExternalKdc takes credentials and certificates from. */
export const credentialSecretsOf = ({ mit, activeDirectory }: ExternalKdcSpec): ReadonlyArray<string> =>
  [
    mit?.passwordSecretRef,
    mit?.keytabSecretRef,
    activeDirectory?.bindSecretRef,
    activeDirectory?.caSecretRef,
  ].flatMap((ref) => ref?.name ?? []);

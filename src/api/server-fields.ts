import { Schema } from "effect";
import { ENCRYPTION_TYPES } from "../kerberos/encryption-types.ts";
import { admission, rule, textRule } from "../runtime/crd.ts";
import {
  between,
  checked,
  defaulted,
  DnsLabel,
  DnsName,
  Duration,
  FreeForm,
  immutable,
  listOf,
  matching,
  optional,
  required,
  StringMap,
} from "./fields.ts";
import { RotationDefaults } from "./rotation.ts";

export const RealmName = matching(
  /^[A-Za-z0-9]([-._A-Za-z0-9]*[A-Za-z0-9])?$/,
  128,
  "a realm's name of letters, digits, -, _ and ., such as EXAMPLE.COM",
);
export const isRealmName = Schema.is(RealmName);

export const Address = matching(
  /^([-.A-Za-z0-9]+|\[[:.0-9A-Fa-f]+\])(:[0-9]{1,5})?$/,
  260,
  "a host with an optional port, such as kdc.example.com, 192.0.2.1:88 or [2001:db8::1]:88",
);

export const EncryptionTypes = Schema.Array(Schema.Literal(...ENCRYPTION_TYPES)).pipe(
  admission({ minItems: 1, maxItems: 2 }),
  checked(
    (types) => [1, 2].includes(types.length) && types[0] !== types[1],
    "size(self) != 2 || self[0] != self[1]",
    "must be one type, or two different ones",
  ),
);

const LabelSelector = Schema.Struct({
  matchLabels: optional(StringMap, "Labels that must all be there."),
  matchExpressions: optional(
    listOf(
      Schema.Struct({
        key: required(Schema.String, "The label."),
        operator: required(Schema.Literal("In", "NotIn", "Exists", "DoesNotExist"), "How it is tested."),
        values: optional(Schema.Array(Schema.String), "The values for In and NotIn."),
      }),
      32,
    ),
    "Tests that must all hold.",
  ),
});
export type LabelSelector = typeof LabelSelector.Type;

const NamePattern = matching(
  /^([-._:$+*/A-Za-z0-9]|\{namespace\})+$/,
  255,
  "a name, which may have * and {namespace}, such as alice or HTTP/*.{namespace}.svc",
);

export const DEFAULT_MAX_PRINCIPALS = 20_000;

const Grant = Schema.Struct({
  namespaces: optional(listOf(DnsLabel, 1000), "The namespaces, by name."),
  namespaceSelector: optional(LabelSelector, "The namespaces, by label. An empty selector matches all."),
  principals: required(
    listOf(NamePattern, 100),
    "The names they may claim. * never matches a slash, and {namespace} is the claiming namespace.",
  ),
  maxPrincipals: optional(
    between(0, 1_000_000),
    "How many principals each of these namespaces may have, revoked ones included. Past it only new names are refused. The highest of the grants that give a name applies. Without it, 20,000.",
  ),
  allowDelegation: optional(Schema.Boolean, "Whether entries for these names may set okAsDelegate."),
}).pipe(
  rule(
    "has(self.namespaces) || has(self.namespaceSelector)",
    "a grant needs namespaces or a namespaceSelector",
  ),
);
export type Grant = typeof Grant.Type;

export const Kdcs = required(
  listOf(Address, 16).pipe(admission({ minItems: 1 })),
  "Its KDCs, as host or host:port.",
);

const ConfigValue = Schema.String.pipe(
  admission({ maxLength: 1024 }),
  textRule("^[^\\x00-\\x1f\\x7f]*$", "one line without tabs or other control characters, such as DEFAULT"),
);

// CEL can bound a map's values but not its keys, so the operator checks those.
const mapOf = <A, I>(value: Schema.Schema<A, I>, maxProperties: number) =>
  Schema.Record({ key: Schema.String, value }).pipe(admission({ maxProperties }));

const ClientConfig = Schema.Struct({
  libdefaults: optional(
    mapOf(ConfigValue, 256),
    "Settings for [libdefaults]. They replace generated ones of the same name.",
  ),
  domainRealm: optional(
    mapOf(ConfigValue, 256),
    "Hosts and domains for [domain_realm], each with its realm.",
  ),
  authToLocal: optional(
    listOf(ConfigValue, 64),
    "This realm's auth_to_local rules, which map principals to local names. The first that matches applies.",
  ),
  capaths: optional(
    mapOf(listOf(RealmName, 8).pipe(admission({ minItems: 1 })), 64),
    "Realms that are reached through others, each with the realms on the way, the nearest first. A path holds in both directions, and a change replaces the KDC pods.",
  ),
  realms: optional(
    mapOf(Schema.Struct({ kdcs: Kdcs }), 64),
    "Realms that are not in trusts, such as those of capaths, each with its kdcs as host or host:port.",
  ),
});

export const Pod = Schema.Struct({
  resources: optional(
    FreeForm,
    "Requests and limits for each container. Without them, requests of 10m and 32Mi, if the namespace admits those.",
  ),
  nodeSelector: optional(StringMap, "Labels that the node must have."),
  tolerations: optional(Schema.Array(FreeForm), "The pods' tolerations."),
  affinity: optional(FreeForm, "The pods' affinity."),
  labels: optional(StringMap, "More labels for the pods."),
  annotations: optional(StringMap, "More annotations for the pods."),
  imagePullSecrets: optional(
    Schema.Array(Schema.Struct({ name: required(DnsName, "A Secret in this namespace.") })),
    "Credentials for the image's registry.",
  ),
  priorityClassName: optional(Schema.String, "The pods' PriorityClass."),
  securityContext: optional(FreeForm, "Merged over the pods' default security context."),
});

export const DEFAULT_ENCRYPTION_TYPES = ["aes256-cts-hmac-sha1-96", "aes128-cts-hmac-sha1-96"] as const;

export const Denied = listOf(NamePattern, 1000);

export const Image = matching(/^\S+$/, 512, "an image reference such as registry.example.com/krb-kdc:0.1.0");

export const InheritedMetadata = Schema.Struct({
  labels: optional(StringMap, "More labels."),
  annotations: optional(StringMap, "More annotations."),
});

/** The fields that mean the same in a KrbServer and in an ExternalKdc. */
export const serverFields = {
  realm: required(RealmName.pipe(immutable("realm")), "The realm's name, such as EXAMPLE.COM. Immutable."),
  realmSecretRef: optional(
    Schema.Struct({
      name: required(DnsName, "A Secret in this namespace whose key seed holds 32 or more random bytes."),
    }),
    "Your own realm Secret. The operator then never makes one.",
  ),
  purgeAfter: defaulted(
    Duration,
    "7d",
    "How long a removed principal stays, disabled, before it is deleted.",
  ),
  grants: optional(listOf(Grant, 256), "What other namespaces may claim. This namespace may claim any name."),
  defaults: optional(
    Schema.Struct({
      rotation: optional(RotationDefaults, "Each field applies where a Principals leaves it out."),
    }),
    "Settings for the Principals of this realm that do not say otherwise.",
  ),
  clientConfig: optional(ClientConfig, "Merged into the generated krb5.conf."),
  suspend: defaulted(
    Schema.Boolean,
    false,
    "While true, the operator changes neither this server nor its principals.",
  ),
};

export const serverStatusFields = {
  warnings: optional(
    Schema.Array(Schema.String),
    "What in the spec is accepted, but is likely to be a mistake.",
  ),
  unclaimed: optional(
    Schema.Struct({
      count: required(Schema.Int, "How many there are."),
      principals: required(
        Schema.Array(
          Schema.Struct({
            name: required(Schema.String, "The principal's name."),
            namespace: required(Schema.String, "The namespace that it belongs to."),
          }),
        ),
        "The first 20.",
      ),
    }),
    "Enabled principals that no Principals asks for: retained or restored ones, and those whose object has vanished.",
  ),
};

import { Schema } from "effect";
import { defineKind } from "../kube/kind.ts";
import type { KubeObject } from "../kube/object.ts";
import { admission, rule } from "../runtime/crd.ts";
import { specDecoder } from "./decode.ts";
import {
  between,
  checked,
  DATA_KEY_PATTERN,
  DataKey,
  defaulted,
  DeletionPolicy,
  DnsLabel,
  DnsName,
  listOf,
  matching,
  optional,
  readiness,
  required,
  SecretKeyRef,
  StringMap,
} from "./fields.ts";
import { GROUP, VERSION } from "./names.ts";
import { settingsFields } from "./principal-settings.ts";
import { Rotation } from "./rotation.ts";
import { SERVER_KINDS } from "./servers.ts";
import { POD_PLACEHOLDER } from "./workloads.ts";

export const MAX_ENTRIES = 1000;

const COMPONENT = "[A-Za-z0-9._:$+][-A-Za-z0-9._:$+]*";
export const NAME_PATTERN = `^${COMPONENT}(/${COMPONENT})*(@[-._A-Za-z0-9]+)?$`;

// Names and passwords decode as any text, so that a bad one in a stored object fails only its entry.
const Name = Schema.String.pipe(
  admission({ maxLength: 384 }),
  rule(
    `self.matches('${NAME_PATTERN}')`,
    "a name is components of letters, digits and . _ - : $ +, none empty or starting with -, joined by /, such as alice or HTTP/web.example.com",
  ),
  rule(
    "size(self) <= 255 || (self.indexOf('@') > 0 && self.indexOf('@') <= 255)",
    "a name is at most 255 bytes",
  ),
);

const Password = Schema.Struct({
  type: optional(
    Schema.Literal("random", "static", "initial"),
    "random is the default, and static when there is a value or valueFrom. initial is a person's first password: it is published without a keytab, and can be changed with kpasswd.",
  ),
  value: optional(
    Schema.String.pipe(admission({ minLength: 1, maxLength: 512 })),
    "The static password: 1 to 512 bytes, no control characters. Anyone who can read this object can read it.",
  ),
  valueFrom: optional(
    Schema.Struct({ secretKeyRef: required(SecretKeyRef, "The Secret and key that hold it.") }),
    "The static password, from a Secret.",
  ),
}).pipe(
  // On the object, since a rule on the value would quote the password in its refusal.
  rule("!(has(self.value) && has(self.valueFrom))", "give value or valueFrom, not both"),
  rule(
    "!has(self.type) || self.type != 'static' || has(self.value) || has(self.valueFrom)",
    "a static password needs value or valueFrom",
  ),
  rule(
    "!has(self.value) || (size(bytes(self.value)) <= 512 && !self.value.matches('\\\\p{Cc}'))",
    "a password is 1 to 512 bytes without control characters",
  ),
);

const Hosts = Schema.Struct({
  services: optional(
    listOf(
      Schema.Struct({
        name: required(DnsLabel, "A Service in this namespace. It need not exist."),
        shortNames: defaulted(Schema.Boolean, false, "Also NAME, NAME.NAMESPACE and NAME.NAMESPACE.svc."),
      }),
      100,
    ),
    "Each stands for NAME.NAMESPACE.svc.DOMAIN.",
  ),
  statefulSets: optional(
    listOf(
      Schema.Struct({
        name: required(DnsLabel, "A StatefulSet in this namespace."),
        minReplicas: optional(
          between(0, MAX_ENTRIES),
          "At least this many pods get a principal, so that new pods find their keys.",
        ),
        serviceName: optional(DnsLabel, "The pods' subdomain. Without it, the StatefulSet's own."),
      }),
      100,
    ),
    "Each stands for the full names of its pods. With both optional fields the StatefulSet need not exist.",
  ),
  names: optional(listOf(DnsName, MAX_ENTRIES), "Other host names, in lower case."),
});
export type Hosts = typeof Hosts.Type;

// With the longest pod's name, of 74 characters, and with `.next`, it is still a Secret's key.
const MAX_POD_KEYTAB = 128;

const Keytab = matching(
  /^\.?([-\w][-.\w]*|([-\w][-.\w]*)?\{pod\}[-.\w]*)$/,
  253,
  "a key of letters, digits, -, _ and ., with no placeholder but one {pod}, such as app.keytab or krb5.keytab",
).pipe(
  checked(
    (text) => text.length <= MAX_POD_KEYTAB || !text.includes(POD_PLACEHOLDER),
    `size(self) <= ${MAX_POD_KEYTAB} || !self.contains('{pod}')`,
    `must be at most ${MAX_POD_KEYTAB} characters with {pod}, to leave room for a pod's name`,
  ),
);

const Entry = Schema.Struct({
  name: required(Name, "The principal's name. It may end in @ and the server's own realm."),
  password: optional(Password, "Where its key comes from. Without it, the key is random."),
  keytab: defaulted(
    Keytab,
    "krb5.keytab",
    "The keytab's key in the Secret. Entries may share one. With {pod}, each pod of hosts.statefulSets gets its own, with that pod's key and those of the other hosts.",
  ),
  secret: optional(
    Schema.Struct({
      name: optional(DnsName, "The Secret's name. Without it, this object's. Entries may share one."),
      type: defaulted(
        Schema.Literal("Keytab", "KeytabAndPassword"),
        "Keytab",
        "KeytabAndPassword also publishes the password.",
      ),
      passwordKey: optional(
        DataKey,
        "The password's key. Without it, the name, with _ for what a key cannot hold.",
      ),
    }),
    "The Secret that the keytab goes into.",
  ),
  service: optional(
    Schema.Boolean,
    "True unless the password is initial. With false, nobody gets tickets for it, so nobody can guess its password offline.",
  ),
  disabled: optional(
    Schema.Boolean,
    "With true, it cannot log in and nobody gets tickets for it, while its keys and its Secret stay. One true among the entries that share it is enough.",
  ),
  pac: optional(
    Schema.Boolean,
    "Whether tickets for it have a PAC, which gokrb5 and a standalone Samba refuse. Without it, false, but a principal from release 1 keeps its PAC if the server has trusts. One true among the entries that share it is enough.",
  ),
  ...settingsFields,
  hosts: optional(Hosts, "Makes the entry stand for NAME/HOST, for each of these hosts."),
}).pipe(
  checked(
    ({ keytab, hosts }) => !keytab.includes(POD_PLACEHOLDER) || Boolean(hosts?.statefulSets?.length),
    "!has(self.keytab) || !self.keytab.contains('{pod}') || (has(self.hosts) && has(self.hosts.statefulSets) && size(self.hosts.statefulSets) > 0)",
    "must have hosts.statefulSets, whose pods the {pod} in its keytab stands for",
  ),
);
export type Entry = typeof Entry.Type;

export const PrincipalsSpec = Schema.Struct({
  serverRef: optional(
    Schema.Struct({
      kind: optional(Schema.Literal(...SERVER_KINDS), "The server's kind. Without it, KrbServer."),
      name: required(DnsLabel, "Its name."),
      namespace: optional(DnsLabel, "Its namespace. Without it, this one. Another needs a grant."),
    }),
    `The server. Without it, the KrbServer in this namespace that the label ${GROUP}/server names. With neither, the operator's default server.`,
  ),
  deletionPolicy: defaulted(
    DeletionPolicy,
    "Delete",
    "Delete revokes the principals and removes the Secrets when this object is deleted. Retain keeps both working.",
  ),
  rotation: optional(
    Rotation,
    "Rotation of random keys whose password is not published. What it leaves out comes from the server's defaults.rotation.",
  ),
  secretTemplate: defaulted(
    Schema.Struct({
      labels: optional(StringMap, "More labels."),
      annotations: optional(StringMap, "More annotations."),
      krb5ConfKey: defaulted(
        matching(
          new RegExp(`^(${DATA_KEY_PATTERN})?$`),
          253,
          "empty, or a key of letters, digits, -, _ and ., such as krb5.conf",
        ),
        "krb5.conf",
        "The key for krb5.conf. An empty one leaves it out.",
      ),
    }),
    {},
    "What every Secret of this object gets.",
  ),
  suspend: defaulted(
    Schema.Boolean,
    false,
    "While true, edits are not acted on, and what is published stays.",
  ),
  list: defaulted(listOf(Entry, MAX_ENTRIES), [], "The principals, up to 1,000 entries."),
}).annotations({ description: "Kerberos principals, and the Secrets that hold their keytabs." });
export type PrincipalsSpec = typeof PrincipalsSpec.Type;

const Problem = Schema.Struct({
  name: required(Schema.String, "The entry's name."),
  reason: required(Schema.String, "The cause, as one word."),
  message: required(Schema.String, "The cause and the remedy."),
});
export type Problem = typeof Problem.Type;

const RotationStatus = Schema.Struct({
  phase: optional(
    Schema.Literal("Idle", "Staged"),
    "Staged from the first step of a rotation until the KDC's last switch.",
  ),
  message: optional(
    Schema.String,
    "What a staged rotation waits for, and which entries rotation and rekey skip.",
  ),
  lastTime: optional(Schema.String, "When a rotation or a rekey last changed a key."),
  nextTime: optional(Schema.String, "When the next scheduled rotation begins."),
  propagationDelay: optional(
    Schema.String,
    "The delay in force for this object. It is here only if the server has a default.",
  ),
  lastHandledRotate: optional(Schema.String, "The last text of the rotate annotation that was taken up."),
  lastHandledRekey: optional(Schema.String, "The last text of the rekey annotation that was carried out."),
});
export type RotationStatus = typeof RotationStatus.Type;

export const PrincipalsStatus = Schema.Struct({
  ...readiness,
  server: optional(Schema.String, "The server, as namespace/name."),
  serverKind: optional(Schema.String, "The server's kind. It is here only if that is not KrbServer."),
  boundServer: optional(
    Schema.String,
    "For an object that names no server: the one that its keys came from, as [KIND/]NAMESPACE/NAME. It stays there whatever the default becomes.",
  ),
  clientImage: optional(
    Schema.String,
    "The server's image, which has the kinit that the command check runs.",
  ),
  totalPrincipalCount: optional(Schema.Int, "The number of distinct principals asked for."),
  lastPrincipalCount: optional(
    Schema.Int,
    "The number created or changed by the last pass that changed any.",
  ),
  problems: optional(Schema.Array(Problem), "The first 20 entries that failed."),
  warnings: optional(
    Schema.Array(Schema.String),
    "What in the spec is accepted, but is likely to be a mistake.",
  ),
  rotation: optional(RotationStatus, "The progress of rotation."),
}).annotations({ description: "What the operator last saw." });
export type PrincipalsStatus = typeof PrincipalsStatus.Type;

/** As stored: the spec may predate this schema, so it is decoded before use. */
export interface StoredPrincipals extends KubeObject {
  readonly spec?: unknown;
  readonly status?: PrincipalsStatus;
}

/** The kind is `Principals`, and krb-operator2 made its plural `principalss`. */
export const Principalss = defineKind<StoredPrincipals>(`${GROUP}/${VERSION}`, "Principals", "principalss");

export const decodePrincipalsSpec = specDecoder(PrincipalsSpec);

import type { Effect } from "effect";
import type { KrbServerSpec } from "../api/krb-server.ts";
import type { Entry } from "../api/principals.ts";
import type { ServerKey } from "../api/servers.ts";
import type { Kind } from "../kube/kind.ts";
import type { KubeObject } from "../kube/object.ts";
import type { Failure } from "../lifecycle/failure.ts";
import type { RealmSettings } from "../lifecycle/input.ts";
import type { BackendService } from "./backend.ts";
import type { OwnerIndex } from "./owner-index.ts";
import type { RotationSettings } from "./rotation-settings.ts";

/** The object that describes a realm, a KrbServer or an ExternalKdc, with the rules on who may have which principal. */
export interface RealmServer extends KubeObject {
  readonly spec: Pick<KrbServerSpec, "grants" | "deny" | "admins">;
  /** Its KDC takes names that differ only in case for one. */
  readonly ignoresCase?: boolean;
}

/** All that the Principals controller knows of a realm, whatever kind of KDC it has. */
export interface Realm extends RealmSettings {
  readonly kind: Kind;
  readonly key: ServerKey;
  readonly server: RealmServer;
  /** The clients' krb5.conf, which goes into every keytab Secret. */
  readonly krb5Conf: string;
  /** The same, for clients whose keys lack the realm's first encryption type, by the type that they have. */
  readonly otherKrb5Confs: ReadonlyMap<number, string>;
  /** How long a ticket can be renewed, where that is known. */
  readonly renewableLifetime?: number;
  /** The server's own `spec.image`. */
  readonly image?: string;
  readonly rotationDefaults: RotationSettings;
  /** Names that this server uses itself, now or after scaling, beyond those reserved in every realm. */
  readonly reserves: (name: string) => boolean;
  /** Why this kind of KDC cannot do what the entry asks. */
  readonly unsupported?: (entry: Entry) => string | undefined;
  /** Each key version has all of `types`, and not just one. */
  readonly keysOfAllTypes?: boolean;
  /** For a KDC that makes the keys itself: logs in with each principal's keytab, and returns those that fail. */
  readonly checkLogins?: (names: ReadonlyArray<string>) => Effect.Effect<ReadonlyMap<string, Failure>>;
  readonly backend: BackendService;
}

export interface IndexedRealm {
  readonly realm: Realm;
  readonly owners: OwnerIndex;
}

/** What a server's controller reports at the end of each pass. */
export type RealmState =
  | { readonly _tag: "Available"; readonly realm: Realm }
  /** `cause` completes "KIND NAME is not ready: ". If `realm` is given, principals can still be revoked. */
  | { readonly _tag: "Unavailable"; readonly cause: string; readonly realm?: Realm }
  /** Suspended, or being restored: nothing is written, and a Principals that is Ready stays so. */
  | { readonly _tag: "Paused" }
  /** Deleted or being deleted: the finalizers of Principals stop waiting for it. */
  | { readonly _tag: "Deleted" };

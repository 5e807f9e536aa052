import { Context, type Effect } from "effect";
import type { KrbServer } from "../api/krb-server.ts";
import type { Change, Database, KadminError } from "../kadmin/database.ts";
import type { Principal } from "../kerberos/principal.ts";
import type { RealmKeys } from "../kerberos/realm-keys.ts";

/** What serving principals needs to know of a server. */
export interface Realm {
  readonly server: KrbServer;
  readonly keys: RealmKeys;
  /** The clients' krb5.conf, which goes into every keytab Secret. */
  readonly krb5Conf: string;
  /** Names that this server uses itself, now or after scaling, beyond those reserved in every realm. */
  readonly reserves: (name: string) => boolean;
  /** Set while the server is not ready. Its principals can then be disabled, but none is made or published. */
  readonly revokesOnly?: boolean;
}

/** A realm whose database is open. */
export interface LiveRealm extends Realm {
  readonly database: Database;
  /** Completes when every ready KDC holds all that the primary held when it began. */
  readonly replicated: Effect.Effect<void, KadminError>;
}

export type Announcement =
  | { readonly _tag: "Live"; readonly realm: LiveRealm }
  /** `cause` completes the sentence "KrbServer NAME is not ready: ...". With `realm`, revocation goes on. */
  | { readonly _tag: "Down"; readonly cause: string; readonly realm?: LiveRealm }
  /** Suspended, or being restored: nothing is written, and what is Ready stays so. */
  | { readonly _tag: "Paused" }
  /** Deleted or being deleted: finalizers stop waiting for it. */
  | { readonly _tag: "Gone" };

export interface Unclaimed {
  readonly name: string;
  readonly namespace: string;
}

/** The one door from the KrbServer controller to the Principals controller. */
export class Realms extends Context.Tag("Realms")<
  Realms,
  {
    /**
     * Every pass of a server ends with this call, keyed by `namespace/name`. Repeating an announcement
     * costs nothing: dependents are woken only when the state, the spec, krb5.conf or `database` differs.
     * Until its first announcement an existing server counts as starting, and no status is changed for it.
     */
    readonly announce: (server: string, announcement: Announcement) => Effect.Effect<void>;
    /** Every pass of a server begins with this call, so nothing that the pass does can hold up a revocation. */
    readonly updateAccess: (server: KrbServer) => Effect.Effect<void>;
    /** What to write to a database that was just opened, if it is from before revocations that are remembered. */
    readonly lostRevocations: (realm: Realm, database: Database) => Effect.Effect<ReadonlyArray<Change>>;
    /** The enabled principals that no object asks for. Undefined while the database is not open. */
    readonly unclaimed: (server: string) => ReadonlyArray<Unclaimed> | undefined;
    /**
     * What to write over `base` (a replica's principals, or none) when seeding an empty primary: the
     * principals that valid records hold and `base` lacks or has in an older state.
     */
    readonly refill: (
      realm: Realm,
      base: ReadonlyMap<string, Principal>,
    ) => Effect.Effect<ReadonlyArray<Principal>>;
  }
>() {}

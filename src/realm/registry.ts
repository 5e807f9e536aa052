import { Context, type Effect } from "effect";
import type { Principal } from "../kerberos/principal.ts";
import type { ObjectKey } from "../kube/object.ts";
import type { Change } from "../lifecycle/change.ts";
import type { Realm, RealmServer, RealmState } from "./realm.ts";

export interface UnclaimedPrincipal {
  readonly name: string;
  readonly namespace: string;
}

export class RealmRegistry extends Context.Tag("RealmRegistry")<
  RealmRegistry,
  {
    /** Every pass of a server ends with this call. Repeating a state costs nothing. */
    readonly setState: (server: ObjectKey, state: RealmState) => Effect.Effect<void>;
    /** Every pass of a server begins with this call, so nothing that the pass does can delay a revocation. */
    readonly updateAccess: (server: RealmServer) => Effect.Effect<void>;
    /** What to write to a KDC that was just opened, if its data is from before revocations that are remembered. */
    readonly lostRevocations: (realm: Realm) => Effect.Effect<ReadonlyArray<Change>>;
    /** The enabled principals that no object asks for. Undefined while the KDC is not open. */
    readonly unclaimed: (server: ObjectKey) => ReadonlyArray<UnclaimedPrincipal> | undefined;
    /** For filling an empty KDC: the principals that keytab Secrets hold, and `base` lacks or has in an older state. */
    readonly refill: (
      realm: Realm,
      base: ReadonlyMap<string, Principal>,
    ) => Effect.Effect<ReadonlyArray<Principal>>;
  }
>() {}

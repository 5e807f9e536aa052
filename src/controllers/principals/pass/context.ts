import type { StoredPrincipals } from "../../../api/principals.ts";
import type { ObjectKey } from "../../../kube/object.ts";
import type { Desk, Directory, Wakers } from "../directory.ts";
import type { Claimant } from "../secrets/tenure.ts";
import { isProtected, type World } from "../world.ts";

/** What a pass works with. */
export interface Pass {
  readonly world: World;
  readonly directory: Directory;
  readonly wake: Wakers;
  readonly key: ObjectKey;
  /** It answers an edit, not a creation or a resync. */
  readonly urgent: boolean;
}

export const claimantOf = (
  { world, directory }: Pass,
  { metadata }: StoredPrincipals,
  desk: Desk,
): Claimant => ({
  object: metadata.name,
  keys: desk.realm.keys,
  isProtected: (secret) => isProtected(world, metadata.namespace!, secret),
  isElsewhere: (server, realmId) => {
    const standing = directory.standingOf(server);
    return standing._tag === "Available" && standing.desk.realm.keys.id === realmId;
  },
});

import { Effect } from "effect";
import type { ObjectKey } from "../../kube/object.ts";
import { Claims, type PublishedSecret } from "../../realm/claims.ts";
import { RealmRegistry } from "../../realm/registry.ts";
import { type NeededKeys, neededKeysOf } from "./needed-keys.ts";

interface SecretKeys {
  /** Of the realm's keys that the ids were made with. */
  readonly revision: string;
  readonly needed: ReadonlyArray<NeededKeys>;
  /** The Principals that writes the Secret, while one of its keys is staged. */
  readonly rotating: ReadonlyArray<ObjectKey>;
}

const makeFollowedSecrets = Effect.map(Effect.all([Claims, RealmRegistry]), ([claims, registry]) => {
  // Many workloads may follow one large Secret, so each version of it is read once.
  const versions = new WeakMap<PublishedSecret, SecretKeys>();

  /** `Unverified` is a Secret that was edited, or whose realm is not available. Either ends in a pass that requeues. */
  const read = (key: ObjectKey): SecretKeys | "Missing" | "Unverified" => {
    const secret = claims.publishedSecret(key);
    if (!secret) return "Missing";
    const keys = registry.handles().find(({ realm }) => realm.keys.id === secret.realmId)?.realm.keys;
    const known = versions.get(secret);
    if (known && (!keys || keys.masterOnly || known.revision === keys.revision)) return known;
    const copies = keys && secret.copies(keys);
    if (!copies) return "Unverified";
    const needed = [...copies].flatMap(([name, copy]) => neededKeysOf(keys, name, copy) ?? []);
    const staged = [...copies.values()].find((copy) => copy.stagedSince !== undefined);
    versions.set(secret, {
      revision: keys.revision,
      needed,
      rotating: staged ? [`${staged.namespace}/${staged.owner}`] : [],
    });
    return versions.get(secret)!;
  };

  return {
    read,
    /** Lets a rotation that may be waiting for one of the Secret's workloads go on. */
    requeueRotation: (key: ObjectKey): void => {
      const secret = read(key);
      if (typeof secret === "object") claims.requeue(secret.rotating);
    },
  };
});

/** The keys in the keytab Secrets that workloads follow, from the Principals controller's cache. */
export class FollowedSecrets extends Effect.Service<FollowedSecrets>()("FollowedSecrets", {
  effect: makeFollowedSecrets,
}) {}

import { Effect, Either } from "effect";
import type { SecretKeyRef } from "../../api/fields.ts";
import { isOfServer } from "../../api/names.ts";
import { parsePassword } from "../../kerberos/names.ts";
import type { KubeError } from "../../kube/errors.ts";
import { Secret } from "../../kube/kind.ts";
import { Kube } from "../../kube/kube.ts";
import { type ObjectKey, refOf } from "../../kube/object.ts";
import { type Failure, invalid } from "../../lifecycle/failure.ts";
import type { KeySpec, Password } from "../../lifecycle/input.ts";
import { ClusterState } from "./cluster-state.ts";
import type { PlannedEntry } from "./spec/plan.ts";

// Enough base64 for the longest password, so a large value costs no memory.
const MAX_ENCODED = 700;

interface CachedSecret {
  /** By data key. Absent until the Secret has been found. */
  passwords?: ReadonlyMap<string, Either.Either<Password, string>> | "ofServer";
  fresh: boolean;
  /** One read at a time, so an older answer never replaces a newer one. */
  readonly lock: Effect.Semaphore;
}

const passwordsIn = ({ metadata, data = {} }: Secret): CachedSecret["passwords"] => {
  if (isOfServer(metadata)) return "ofServer";
  const decode = (text: string) => parsePassword(Buffer.from(text.slice(0, MAX_ENCODED), "base64"));
  return new Map(Object.entries(data).map(([key, text]) => [key, decode(text)]));
};

const makePasswords = Effect.gen(function* () {
  const [kube, cluster] = yield* Effect.all([Kube, ClusterState]);
  const secrets = new Map<ObjectKey, CachedSecret>();

  const passwordAt = (namespace: string, { name, key }: SecretKeyRef): Either.Either<Password, Failure> => {
    const passwords = secrets.get(`${namespace}/${name}`)?.passwords;
    if (cluster.isServerSecret(`${namespace}/${name}`) || passwords === "ofServer")
      return Either.left(
        invalid(`Secret ${name} belongs to a KrbServer or an ExternalKdc, so it cannot give a password.`),
      );
    const password = passwords?.get(key);
    if (password)
      return Either.mapLeft(password, (problem) =>
        invalid(`the password in ${key} of Secret ${name} ${problem}.`),
      );
    const message = passwords
      ? `Secret ${name} has no key ${key}. Add it.`
      : `Secret ${name} does not exist. Create it.`;
    return Either.left({ reason: "PasswordNotFound", message });
  };

  return {
    /** Reads the Secret, unless it was read since it last changed. */
    load: (key: ObjectKey): Effect.Effect<void, KubeError> => {
      const cached = secrets.get(key) ?? { fresh: false, lock: Effect.unsafeMakeSemaphore(1) };
      secrets.set(key, cached);
      const read = Effect.suspend(() => {
        if (cached.fresh) return Effect.void;
        cached.fresh = true;
        return kube.get(Secret, refOf(key)).pipe(
          Effect.map((secret) => void (cached.passwords = secret && passwordsIn(secret))),
          Effect.onError(() => Effect.sync(() => (cached.fresh = false))),
        );
      });
      return cached.lock.withPermits(1)(read);
    },

    /** The kind of key that an entry asks for, with its password as it was last loaded. */
    keySpecOf: (
      namespace: string,
      { password, passwordKey }: PlannedEntry,
    ): Either.Either<KeySpec, Failure> => {
      const publishesPassword = passwordKey !== undefined;
      const fixed = (password: Password): KeySpec => ({ _tag: "Static", publishesPassword, password });
      switch (password._tag) {
        case "Random":
          return Either.right({ _tag: "Random", publishesPassword });
        case "Initial":
          return Either.right({ _tag: "Initial", publishesPassword: true });
        case "Inline":
          return Either.right(fixed(password.password));
        case "Referenced":
          return Either.map(passwordAt(namespace, password.ref), fixed);
        case "Invalid":
          return Either.left(password.failure);
      }
    },

    /** Has the Secret read again at its next use, and returns the objects that read or write it. */
    expire: (key: ObjectKey): ReadonlyArray<ObjectKey> => {
      const [cached, users] = [secrets.get(key), cluster.objects.keysByIndex("secret", key)];
      if (cached) cached.fresh = false;
      if (users.length === 0) secrets.delete(key);
      return users;
    },

    keys: (): ReadonlyArray<ObjectKey> => [...secrets.keys()],
  };
});

/**
 * The passwords in the Secrets that entries refer to. Those Secrets lack the operator's label, so `ClusterState`
 * does not have them. Effect's Cache does not fit, since a decision must get the last value without waiting.
 */
export class Passwords extends Effect.Service<Passwords>()("Passwords", { effect: makePasswords }) {}

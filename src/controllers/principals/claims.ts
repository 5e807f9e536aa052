import { randomBytes } from "node:crypto";
import { Either } from "effect";
import { millis } from "../../api/fields.ts";
import type { StoredPrincipals } from "../../api/principals.ts";
import type { Principal } from "../../kerberos/principal.ts";
import { keyOf, type ObjectKey } from "../../kube/object.ts";
import type { Claim, Origin, Presence, Situation } from "../../lifecycle/input.ts";
import { isDenied } from "../../realm/grants.ts";
import type { Realm } from "../../realm/realm.ts";
import { quotaProblem } from "./quota.ts";
import { holdingOf, publishedOf } from "./secrets/published.ts";
import { candidatesFor, secretsHolding } from "./sources.ts";
import { retains, validSpecOf } from "./spec/parse.ts";
import { tokensOf } from "./spec/requests.ts";
import { grantOf, namespaceNamed, planFor, presenceOf, secretsOf, type View, wishOf } from "./world.ts";

const DEFAULT_DELAY = "5m";

const basisOf = (view: View, object: StoredPrincipals) => {
  const presence = presenceOf(view, keyOf(object.metadata), object.metadata.namespace!);
  return {
    object: object.metadata.name,
    mode: presence === "active" || presence === "leaving" ? presence : ("frozen" as const),
    retain: view.world.departures.get(object) ?? retains(object),
    propagationDelay: millis(validSpecOf(object)?.spec.rotation?.propagationDelay ?? DEFAULT_DELAY),
  };
};

const usesRealm = (object: StoredPrincipals, { server }: Realm): boolean =>
  validSpecOf(object)?.server === keyOf(server.metadata);

const specClaims = (view: View, object: StoredPrincipals, name: string): ReadonlyArray<Claim> => {
  const { world, realm } = view;
  const reading = validSpecOf(object);
  if (!reading || !usesRealm(object, realm)) return [];
  const basis = basisOf(view, object);
  const every = reading.spec.rotation?.every;
  return (planFor(view, object, reading).wanted.get(name) ?? []).map((wanted): Claim => {
    const any = { _tag: "Any", published: wanted.passwordKey !== undefined } as const;
    const { secret, disabled } = wanted;
    if (basis.mode !== "active") return { ...basis, secret, disabled, wish: any };
    return {
      ...basis,
      ...tokensOf(object, () => secretsOf(world, keyOf(object.metadata))),
      secret,
      disabled,
      wish: Either.getOrElse(wishOf(world, object.metadata.namespace!, wanted), () => any),
      service: wanted.service,
      every: every === undefined ? undefined : millis(every),
    };
  });
};

/**
 * The oldest object first. A Secret counts as a claim while its object is suspended or has moved to another
 * server. Once the object has dropped the entry it does not, so a Secret that cannot be written prevents nothing.
 */
export const claimsOn = (view: View, namespace: string, name: string): ReadonlyArray<Claim> => {
  const { world, realm } = view;
  const age = (object: StoredPrincipals): string =>
    `${object.metadata.creationTimestamp} ${object.metadata.name}`;
  const claims = candidatesFor(world, namespace, name)
    .map((key) => world.objects.get(key)!)
    .sort((a, b) => (age(a) < age(b) ? -1 : 1))
    .flatMap((object) => specClaims(view, object, name));
  const claimants = new Set(claims.map((claim) => claim.object));

  for (const secret of secretsHolding(world, realm.keys.id, name)) {
    const published = secret.metadata.namespace === namespace ? publishedOf(realm.keys, secret) : undefined;
    const object = published && world.objects.get(`${namespace}/${published.record.owner}`);
    if (!object || claimants.has(object.metadata.name)) continue;
    const basis = basisOf(view, object);
    const dropped = basis.mode === "active" && usesRealm(object, realm);
    claims.push({
      ...basis,
      mode: dropped || basis.mode === "leaving" ? "leaving" : "frozen",
      retain: basis.retain && !dropped,
      secret: secret.metadata.name,
      wish: { _tag: "Any", published: published.principals.get(name)?.passwords !== undefined },
    });
  }
  return claims;
};

/** Without the realm Secret no record can be verified, so a Secret may hold what its object no longer asks for. */
const knownPresence = (view: View, namespace: string, name: string): Presence => {
  const key = `${namespace}/${name}`;
  const presence = presenceOf(view, key, namespace);
  if (!view.realm.keys.masterOnly) return presence;
  if (presence === "vanished") return "absent";
  return presence === "active" && !usesRealm(view.world.objects.get(key)!, view.realm) ? "frozen" : presence;
};

const nonce = (): string => randomBytes(15).toString("base64url");

/** Gathers the present state of one principal. Nothing can change while it is decided on, as that takes no effect. */
export const situationOf = (
  view: View,
  name: string,
  current: Principal | undefined,
  origin: Origin | undefined,
  now: number,
): Situation => {
  const { keys } = view.realm;
  return {
    name,
    now,
    current,
    origin,
    nonce,
    policy: view.realm,
    holdings: secretsHolding(view.world, keys.id, name).flatMap(
      (secret) => holdingOf(keys, secret, name) ?? [],
    ),
    claims: (namespace) => claimsOn(view, namespace, name),
    granted: (namespace) => grantOf(view, namespace, name),
    denied: (namespace) => isDenied(view.realm.server, namespace, name),
    overQuota: (namespace) => quotaProblem(view, namespace, name),
    namespaceUid: (namespace) => namespaceNamed(view.world, namespace)?.metadata.uid,
    presence: (namespace, object) => knownPresence(view, namespace, object),
  };
};

/** The objects that ask for a principal in a namespace, and those anywhere that have published it. */
export const concernedWith = (
  { world, realm }: View,
  namespace: string | undefined,
  name: string,
): ReadonlyArray<ObjectKey> => [
  ...(namespace === undefined ? [] : candidatesFor(world, namespace, name)),
  ...secretsHolding(world, realm.keys.id, name).flatMap(world.records.ownerKeysOf),
];

import { type Context, Duration, Either } from "effect";
import { decodeKrbServerSpec, type StoredKrbServer } from "../../api/krb-server.ts";
import type { StoredPrincipals } from "../../api/principals.ts";
import type { Namespace, Secret } from "../../kube/kind.ts";
import { keyOf, type ObjectKey } from "../../kube/object.ts";
import { type Failure, notGranted } from "../../lifecycle/failure.ts";
import type { Presence, Wish } from "../../lifecycle/input.ts";
import { isGranted, mayHaveGrant } from "../../realm/grants.ts";
import type { Realm } from "../../realm/realm.ts";
import type { Events } from "../../runtime/events.ts";
import { Multimap } from "../../runtime/multimap.ts";
import type { Repairs } from "../../runtime/repairs.ts";
import type { Ledger } from "./ledger.ts";
import type { PasswordStore } from "./password-store.ts";
import type { Revocations } from "./revocations.ts";
import { publishedOf } from "./secrets/published.ts";
import { EVERYWHERE } from "./secrets/record-index.ts";
import type { PrincipalsOptions, Sources } from "./sources.ts";
import { type Plan, planOf, type Wanted } from "./spec/entries.ts";
import { lookupKeys, type Workload } from "./spec/hosts.ts";
import { modeOf, type ParsedSpec } from "./spec/parse.ts";
import { type PodHostQuota, podHostsOf, TOO_MANY_POD_HOSTS } from "./spec/pod-hosts.ts";

/** All that decisions read, at hand without a request. */
export interface World extends Sources {
  readonly options: PrincipalsOptions;
  readonly passwords: PasswordStore;
  readonly revocations: Revocations;
  readonly podHosts: PodHostQuota;
  readonly repairs: Repairs;
  readonly events: Context.Tag.Service<Events>;
  /** Objects whose finalizer has begun, with whether they retain. Until then, one that is going counts as frozen. */
  readonly departures: WeakMap<StoredPrincipals, boolean>;
}

/** One realm's side of the world. */
export interface View<R extends Realm = Realm> {
  readonly world: World;
  readonly realm: R;
  readonly ledger: Ledger;
}

const secretsOfServer = new WeakMap<StoredKrbServer, ReadonlyArray<string>>();

const usedBy = (server: StoredKrbServer): ReadonlyArray<string> => {
  const spec = Either.getOrUndefined(decodeKrbServerSpec(server.spec));
  return [
    ...["realm", "admin", "kdc"].map((suffix) => `${server.metadata.name}-${suffix}`),
    ...(spec?.realmSecretRef ? [spec.realmSecretRef.name] : []),
    ...(spec?.trusts ?? []).map((trust) => trust.passwordSecretRef.name),
  ];
};

/** A server's Secrets, made or still to be made, can be neither written nor read for a Principals. */
export const isProtected = (world: World, namespace: string, secret: string): boolean =>
  world.servers.byIndex("namespace", namespace).some((server) => {
    if (!secretsOfServer.has(server)) secretsOfServer.set(server, usedBy(server));
    return secretsOfServer.get(server)!.includes(secret);
  });

export const wishOf = (
  world: World,
  namespace: string,
  { password, passwordKey }: Wanted,
): Either.Either<Wish, Failure> => {
  const published = passwordKey !== undefined;
  switch (password._tag) {
    case "Random":
      return Either.right({ _tag: "Random", published });
    case "Initial":
      return Either.right({ _tag: "Initial", published: true });
    case "Inline":
      return Either.right({ _tag: "Static", published, password: password.password });
    case "Invalid":
      return Either.left(password.cause);
    case "Referenced":
      return Either.map(
        world.passwords.get(namespace, password.ref, isProtected(world, namespace, password.ref.name)),
        (value) => ({ _tag: "Static", published, password: value }),
      );
  }
};

/** Undefined when the operator may not read namespaces, or has not seen this one. */
export const namespaceNamed = ({ namespaces }: World, name: string): Namespace | undefined =>
  namespaces.failure() ? undefined : namespaces.get(name);

export const labelsOf = (world: World, namespace: string): Readonly<Record<string, string>> | undefined => {
  const found = namespaceNamed(world, namespace);
  return found && (found.metadata.labels ?? {});
};

const isVisible = ({ objects, secrets }: World, namespace: string): boolean =>
  objects.listedAt(namespace) !== undefined && !objects.failure(namespace) && !secrets.failure(namespace);

/**
 * Undefined where the operator cannot see all of a namespace, so that nothing there is revoked by mistake.
 * A missing grant is certain even then, so a tenant cannot keep its principals by locking the operator out.
 */
export const grantOf = ({ world, realm }: View, namespace: string, name: string): boolean | undefined => {
  const granted = isGranted(realm.server, namespace, labelsOf(world, namespace), name);
  return granted && !isVisible(world, namespace) ? undefined : granted;
};

/** Indexes the deflated records that could not be read until this realm's keys and grants were known. */
export const openRecords = (world: World, { keys, server }: Realm, namespace = EVERYWHERE): void => {
  if (keys.masterOnly) return;
  world.records.learn({ keys, mayHaveGrant: (one) => mayHaveGrant(server, one, labelsOf(world, one)) });
  for (const secret of world.secrets.byIndex("deflated", namespace)) {
    if (!world.records.isIndexed(secret)) world.secrets.reindex(keyOf(secret.metadata));
  }
};

export const presenceOf = ({ world, ledger }: View, key: ObjectKey, namespace: string): Presence => {
  const object = world.objects.get(key);
  if (object) {
    const mode = modeOf(object);
    return mode === "leaving" && !world.departures.has(object) ? "frozen" : mode;
  }
  if (!isVisible(world, namespace)) return "frozen";
  const deadline = (ledger.missingSince(key) ?? Infinity) + Duration.toMillis(world.options.orphanGrace);
  return (world.objects.listedAt(namespace) ?? 0) >= deadline ? "vanished" : "absent";
};

export const secretsOf = (world: World, key: ObjectKey): ReadonlyArray<Secret> =>
  world.secrets.byIndex("owner", key);

/** The principals that an object has in the realm, by its Secrets and by the KDC. */
export const heldBy = ({ world, realm, ledger }: View, key: ObjectKey): ReadonlyArray<string> => [
  ...new Set([
    ...secretsOf(world, key).flatMap((secret) => [
      ...(publishedOf(realm.keys, secret)?.principals.keys() ?? []),
    ]),
    ...ledger.heldBy(key),
  ]),
];

const indexed = (names: ReadonlyArray<string>): Multimap => {
  const index = new Multimap();
  for (const name of names) {
    for (const key of lookupKeys(name)) index.add(key, name);
  }
  return index;
};

const plans = new WeakMap<
  ParsedSpec,
  { readonly inputs: string; readonly pods: number; readonly hasRoom: boolean; readonly plan: Plan }
>();

export const planFor = (view: View, { metadata }: StoredPrincipals, reading: ParsedSpec): Plan => {
  const { world, realm } = view;
  const namespace = metadata.namespace!;
  const statefulSet = (name: string): Workload | undefined => {
    const spec = world.statefulSets.get(`${namespace}/${name}`)?.spec;
    return (
      spec && {
        replicas: spec.replicas ?? 1,
        firstOrdinal: spec.ordinals?.start ?? 0,
        serviceName: spec.serviceName,
      }
    );
  };
  const isRefused = !mayHaveGrant(realm.server, namespace, labelsOf(world, namespace));
  const { id, masterOnly } = realm.keys;
  const inputs = JSON.stringify([id, masterOnly, isRefused, reading.statefulSets.map(statefulSet)]);
  const last = plans.get(reading);
  const known = last?.inputs === inputs ? last : undefined;
  const pods = known?.pods ?? (isRefused ? 0 : podHostsOf(reading.spec, statefulSet));
  const hasRoom = world.podHosts.reserve(keyOf(metadata), pods);
  if (known?.hasRoom !== hasRoom) {
    const withoutRoom = hasRoom ? undefined : TOO_MANY_POD_HOSTS;
    let held: Multimap | undefined;
    const plan = planOf(reading.spec, {
      object: metadata.name,
      namespace,
      realm: realm.keys.realm,
      reserves: realm.reserves,
      refusal: isRefused ? notGranted(keyOf(realm.server.metadata), namespace) : withoutRoom,
      clusterDomain: world.options.clusterDomain,
      statefulSet,
      held: (key) => (held ??= indexed(heldBy(view, keyOf(metadata)))).get(key),
    });
    plans.set(reading, { inputs, pods, hasRoom, plan });
  }
  return plans.get(reading)!.plan;
};

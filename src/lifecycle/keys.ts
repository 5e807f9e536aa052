import { keyFromPassword } from "../kerberos/keys.ts";
import type { KerberosKey } from "../kerberos/principal.ts";
import type { Claim, Import, Owned, Password, Wish } from "./input.ts";
import { comesFrom, fits, generatedPassword, proofOf } from "./passwords.ts";
import { type KeySource, type KeyState, type OwnedPrincipal, versionOf, withKeyState } from "./state.ts";

// Time for a switch to reach the replicas, which issue tickets under the old key until then.
const RETIREMENT_MARGIN = 5_000;
const REMEMBERED_REQUESTS = 4;
// These two keep an entry within what the database takes, however often its keys are changed.
const MAX_REQUESTS = 200;
const MAX_KEYS = 48;

/** Clears what describes the key that is being replaced. */
export const KEY_REPLACED: Partial<KeyState> = {
  nonce: undefined,
  sealed: undefined,
  proof: undefined,
  imported: undefined,
};

export const isAsking = (claim: Claim): boolean => claim.mode === "active" && claim.wish._tag !== "Any";

/** The first claim decides. Random sharers can all have their way, if the key has a password. */
export const winningWish = (claims: ReadonlyArray<Claim>): Wish | undefined => {
  const wishes = claims.filter(isAsking).map((claim) => claim.wish);
  if (wishes[0]?._tag !== "Random") return wishes[0];
  return { _tag: "Random", published: wishes.some((wish) => wish._tag === "Random" && wish.published) };
};

/** Puts a new key version in front of the `kept` ones, and cancels a staged key. */
export const withNewKey = (
  managed: OwnedPrincipal,
  wish: Wish,
  at: Owned,
  kept: ReadonlyArray<KerberosKey>,
): OwnedPrincipal => {
  const { name, policy } = at;
  const {
    keys,
    types: [type],
  } = policy;
  // Pods may hold a staged key, so its version is never used for another.
  const version = Math.max(versionOf(managed.principal), managed.state.life.staged?.version ?? 0) + 1;
  const made = (key: KerberosKey, life: Partial<KeyState>): OwnedPrincipal =>
    withKeyState(managed, { ...KEY_REPLACED, staged: undefined, keyedAt: at.now, ...life }, [key, ...kept]);
  const from = (password: Password, source: KeySource, nonce?: string): OwnedPrincipal => {
    const key = keyFromPassword({ realm: keys.realm, name, password, type, version });
    return made(key, { source, nonce, proof: proofOf(keys, name, key, password) });
  };

  if (wish._tag === "Static") return from(wish.password, "static");
  const nonce = at.nonce();
  if (!wish.published) return made(keys.key(`random/${nonce}`, name, type, version), { source: "random" });
  return from(generatedPassword(keys, name, nonce), wish._tag === "Initial" ? "initial" : "generated", nonce);
};

/** Takes over imported keys as they are, so that the keytabs that pods hold go on working. */
export const withImport = (managed: OwnedPrincipal, imported: Import, at: Owned): OwnedPrincipal => {
  const {
    name,
    policy: { keys },
  } = at;
  const key = imported.keys[0];
  const wish = winningWish(at.claims);
  const taken = (life: Partial<KeyState>): OwnedPrincipal =>
    withKeyState(managed, { ...KEY_REPLACED, source: "random", imported: true, ...life }, imported.keys);
  if (key === undefined) return managed;
  if (wish?._tag === "Static") {
    const source = comesFrom(keys, name, key, wish.password) ? "static" : "adopted";
    return taken({ source, proof: proofOf(keys, name, key, wish.password) });
  }
  const { password } = imported;
  return password !== undefined && comesFrom(keys, name, key, password)
    ? taken({
        source: "generated",
        sealed: keys.seal(name, password),
        proof: proofOf(keys, name, key, password),
      })
    : taken({});
};

/** Of several adopted Secrets, the one with the highest version has the key that the old KDC used last. */
export const withLaterImport = (
  managed: OwnedPrincipal,
  imported: Import | undefined,
  at: Owned,
): OwnedPrincipal => {
  const { principal, state } = managed;
  const lowest = imported?.keys.at(-1)?.version ?? 0;
  if (!state.life.imported || !imported?.keys[0] || imported.keys[0].version <= versionOf(principal)) {
    return managed;
  }
  const keys = [...imported.keys, ...principal.keys.filter(({ version }) => version < lowest)];
  return withImport(withKeyState(managed, { staged: undefined }), { ...imported, keys }, at);
};

/** The password that the KDC has wins for as long as one claim is content with it. */
export const settlePassword = (managed: OwnedPrincipal, at: Owned): OwnedPrincipal => {
  const { principal, state } = managed;
  const isContent = (claim: Claim): boolean =>
    claim.mode !== "leaving" && fits(at.policy.keys, managed, claim.wish);
  const wish = principal.keys.length > 0 && at.claims.some(isContent) ? undefined : winningWish(at.claims);
  if (wish === undefined) return managed;
  // Old keys stay for the tickets in flight, but a person's keys never reach a keytab.
  const personal = state.life.source === "initial" || wish._tag === "Initial";
  return withNewKey(managed, wish, at, personal ? [] : principal.keys);
};

export const isRequested = (life: KeyState, at: Owned, kind: "rotate" | "rekey"): boolean =>
  at.claims.some((claim) => claim[kind] !== undefined && !life.handled?.includes(claim[kind]));

/** New keys at once, where they are ours to choose. Old versions go in every case. */
export const rekey = (managed: OwnedPrincipal, at: Owned): OwnedPrincipal => {
  const {
    principal,
    state: { life },
  } = managed;
  if (!isRequested(life, at, "rekey") || life.source === "initial") return managed;
  if (life.source === "random" || life.source === "generated") {
    const published = at.claims.some(({ wish }) => wish._tag !== "Static" && wish.published);
    return withKeyState(withNewKey(managed, { _tag: "Random", published }, at, []), { rotatedAt: at.now });
  }
  const standIn = at.claims.find((claim) => isAsking(claim) && fits(at.policy.keys, managed, claim.wish));
  if (life.source === "adopted" && standIn) return withNewKey(managed, standIn.wish, at, []);
  return withKeyState(
    managed,
    {},
    principal.keys.filter((key) => key.version === versionOf(principal)),
  );
};

export const rememberRequests = (managed: OwnedPrincipal, at: Owned): OwnedPrincipal => {
  const open = new Set(at.claims.flatMap((claim) => [claim.rotate ?? [], claim.rekey ?? []].flat()));
  const { handled = [] } = managed.state.life;
  if ([...open].every((token) => handled.includes(token))) return managed;
  const earlier = handled.filter((token) => !open.has(token)).slice(-REMEMBERED_REQUESTS);
  return withKeyState(managed, { handled: [...earlier, ...open].slice(-MAX_REQUESTS) });
};

/** Keeps each older version until the tickets issued under it have expired. */
export const retire = (managed: OwnedPrincipal, at: Owned): OwnedPrincipal => {
  const {
    principal,
    state: { life },
  } = managed;
  const active = versionOf(principal);
  const deadlines = new Map(life.retiring);
  const until = (version: number): number =>
    deadlines.get(version) ?? at.now + at.policy.ticketLifetime + RETIREMENT_MARGIN;
  const keys = principal.keys
    .filter((key) => key.version === active || until(key.version) > at.now)
    .slice(0, MAX_KEYS);
  const older = new Set(keys.map((key) => key.version).filter((version) => version !== active));
  return withKeyState(managed, { retiring: [...older].map((version) => [version, until(version)]) }, keys);
};

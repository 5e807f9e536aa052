import { keyFromPassword } from "../kerberos/keys.ts";
import type { KerberosKey, Principal } from "../kerberos/principal.ts";
import type { Holding, Situation } from "./input.ts";
import { knownPassword } from "./passwords.ts";
import { type KeyState, type OwnedPrincipal, versionOf } from "./state.ts";

export const blankPrincipal = (name: string): Principal => ({
  name,
  keys: [],
  enabled: true,
  service: true,
  selfService: false,
  passwordExpires: false,
  attributes: {},
});

interface Age {
  readonly life: KeyState;
  readonly version: number;
}

/** Positive when `a` is the later: the newer claim, then the higher version, then the staged one. */
const compare = (a: Age, b: Age): number =>
  a.life.claimedAt - b.life.claimedAt ||
  a.version - b.version ||
  Number(a.life.staged !== undefined) - Number(b.life.staged !== undefined);

const keysOf = (holding: Holding, { name, policy: { keys } }: Situation): ReadonlyArray<KerberosKey> => {
  const { life, type, version } = holding;
  const password = life.source === "initial" ? knownPassword(keys, name, life) : undefined;
  if (password) return [keyFromPassword({ realm: keys.realm, name, password, type, version })];
  return holding.keys().filter((key) => key.version <= version);
};

/**
 * The KDC is the truth, unless a valid record proves that it has lost the principal or gone back in
 * time. A namespace whose grant is withdrawn cannot bring a principal back with an old Secret.
 */
export const recover = (
  managed: OwnedPrincipal | undefined,
  situation: Situation,
): OwnedPrincipal | undefined => {
  const known = managed && { life: managed.state.life, version: versionOf(managed.principal) };
  const best = situation.holdings
    .filter(
      (holding) => (!known || compare(holding, known) > 0) && situation.granted(holding.namespace) !== false,
    )
    .sort(compare)
    .at(-1);
  if (best === undefined) return managed;

  const { namespace, life, service } = best;
  const keys = keysOf(best, situation);
  if (managed?.state.namespace === namespace) {
    return { principal: { ...managed.principal, keys }, state: { ...managed.state, life } };
  }
  const base = managed?.principal ?? blankPrincipal(situation.name);
  return {
    principal: { ...base, keys, service, enabled: true, selfService: life.source === "initial" },
    state: { namespace, life },
  };
};

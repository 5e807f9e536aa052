import { keyFromPassword } from "../../kerberos/keys.ts";
import type { KerberosKey } from "../../kerberos/principal.ts";
import type { RealmKeys } from "../../kerberos/realm-keys.ts";
import type { NamespaceInput, Password } from "../../lifecycle/input.ts";
import { type KeyStrategy, type NewKey, whileStaged } from "../../lifecycle/key-strategy.ts";
import { generatedPassword, proofOf, WITH_ALL_CLASSES } from "../../lifecycle/passwords.ts";
import {
  activeKeysOf,
  type OwnedPrincipal,
  type StagedKey,
  stateOf,
  versionOf,
  withKeyState,
} from "../../lifecycle/state.ts";
import type { KdcTraits } from "./admin-client.ts";

// Every pass over a rotating principal needs its staged keys, and deriving one takes milliseconds.
const CACHED_KEYS = 20_000;

/**
 * For a KDC that takes only passwords, and raises the key version by one with each. A rotation stages the next
 * password. Where that gives one type, it gives the other, and KeepType is then two rotations in a row.
 */
export const passwordStrategy = ({ keysOfAllTypes }: KdcTraits): KeyStrategy => {
  const staged = new Map<string, KerberosKey>();

  const stagedKeys = ({ nonce, version, type, moreTypes = [] }: StagedKey, name: string, keys: RealmKeys) =>
    [type, ...moreTypes].map((type) => {
      const id = `${name} ${nonce} ${type} ${version}`;
      const password = generatedPassword(keys, name, nonce);
      const key = staged.get(id) ?? keyFromPassword({ realm: keys.realm, name, password, type, version });
      staged.set(id, key);
      if (staged.size > CACHED_KEYS) staged.delete(staged.keys().next().value!);
      return key;
    });

  const newKeyOf = (
    { name, realm, current, copies, now }: NamespaceInput,
    keys: ReadonlyArray<KerberosKey>,
    password: Password,
    nonce?: string,
  ): NewKey => ({
    keys,
    password,
    keyState: {
      source: nonce ? "generated" : "static",
      nonce,
      proof: proofOf(realm.keys, name, keys[0]!, password),
      // Later than every earlier key whatever the clock says, or a Secret with one of those would bring it back.
      keyedAt: Math.max(
        now,
        ...[current && stateOf(current), ...copies].map((known) => (known?.keyState.keyedAt ?? 0) + 1),
      ),
    },
  });

  const stage = (owned: OwnedPrincipal, { realm: { types }, nonce }: NamespaceInput): OwnedPrincipal => {
    const { principal, state } = owned;
    const version = versionOf(principal) + 1;
    const [first, ...rest] = types;
    const type = keysOfAllTypes ? first : (types.find((other) => other !== principal.keys[0]?.type) ?? first);
    const moreTypes = keysOfAllTypes && rest.length > 0 ? rest : undefined;
    const present = state.keyState.staged;
    if (present?.version === version && present.type === type) return owned;
    return withKeyState(owned, {
      staged: { version, type, moreTypes, nonce: WITH_ALL_CLASSES + nonce(), repeatsActive: true },
    });
  };

  return {
    setsKeys: false,

    // The KDC numbers the versions, so the one that is asked for cannot be had.
    newKey: (keySpec, _version, input) => {
      const { name, current, realm } = input;
      const version = (current ? versionOf(current) : 0) + 1;
      const nonce = keySpec._tag === "Static" ? undefined : WITH_ALL_CLASSES + input.nonce();
      const password =
        keySpec._tag === "Static" ? keySpec.password : generatedPassword(realm.keys, name, nonce!);
      const keys = (keysOfAllTypes ? realm.types : [realm.types[0]]).map((type) =>
        keyFromPassword({ realm: realm.keys.realm, name, password, type, version }),
      );
      return newKeyOf(input, keys, password, nonce);
    },

    stage,
    stageReturn: (owned, _switched, input) =>
      activeKeysOf(owned.principal).some(({ type }) => type === input.realm.types[0])
        ? owned
        : stage(owned, input),

    stagedKey: (next, input) => {
      const { name, realm } = input;
      return newKeyOf(
        input,
        stagedKeys(next, name, realm.keys),
        generatedPassword(realm.keys, name, next.nonce),
        next.nonce,
      );
    },

    keytabKeys: ({ principal, state: { keyState } }, keys) => {
      const next = keyState.staged;
      return next && next.version > versionOf(principal)
        ? [...whileStaged(principal, next, stagedKeys(next, principal.name, keys)), ...principal.keys]
        : principal.keys;
    },
  };
};

import { keyFromPassword } from "../../kerberos/keys.ts";
import type { KerberosKey } from "../../kerberos/principal.ts";
import type { RealmKeys } from "../../kerberos/realm-keys.ts";
import type { NamespaceInput, Password } from "../../lifecycle/input.ts";
import type { KeyStrategy, NewKey } from "../../lifecycle/key-strategy.ts";
import { generatedPassword, proofOf } from "../../lifecycle/passwords.ts";
import {
  type KeySource,
  type OwnedPrincipal,
  type StagedKey,
  versionOf,
  withKeyState,
} from "../../lifecycle/state.ts";

const deriveStaged = ({ nonce, type, version }: StagedKey, name: string, keys: RealmKeys): KerberosKey =>
  keys.key(`staged/${nonce}`, name, type, version);

// A client logs in with its keytab's highest version of the encryption type that the KDC names. So a key
// that is published before the KDC has it must be of a type that the active version lacks.
const nextType = ({ principal }: OwnedPrincipal, { realm }: NamespaceInput): number | undefined =>
  realm.types.find((type) => type !== principal.keys[0]?.type);

/** The operator has this KDC's master key, so it reads keys and writes them as they are. */
export const keyStrategy: KeyStrategy = {
  setsKeys: true,
  knownKeys: ({ principal }) => principal.keys,

  newKey: (keySpec, version, { name, realm: { keys, types }, ...input }) => {
    const [type] = types;
    const from = (password: Password, source: KeySource, nonce?: string): NewKey => {
      const key = keyFromPassword({ realm: keys.realm, name, password, type, version });
      return { keys: [key], keyState: { source, nonce, proof: proofOf(keys, name, key, password) } };
    };
    if (keySpec._tag === "Static") return from(keySpec.password, "static");
    const nonce = input.nonce();
    // Deriving a key from a password is slow, so there is a password only if it is to be published.
    if (!keySpec.publishesPassword)
      return { keys: [keys.key(`random/${nonce}`, name, type, version)], keyState: { source: "random" } };
    return from(
      generatedPassword(keys, name, nonce),
      keySpec._tag === "Initial" ? "initial" : "generated",
      nonce,
    );
  },

  canStage: (owned, input) => nextType(owned, input) !== undefined,

  stage: (owned, input) => {
    const { principal, state } = owned;
    const { staged } = state.keyState;
    const version = versionOf(principal);
    const without = (type: number): ReadonlyArray<KerberosKey> =>
      principal.keys.filter((key) => key.version !== version || key.type !== type);
    // Keys that were changed by hand can overtake the staged one, and krb5.conf can come to forbid its type.
    const isUsable =
      staged !== undefined &&
      staged.version > version &&
      input.realm.permitted.has(staged.type) &&
      without(staged.type).length === principal.keys.length;
    if (isUsable) return owned;
    const type = nextType(owned, input)!;
    return withKeyState(
      owned,
      { staged: { version: version + 1, type, nonce: input.nonce() } },
      without(type),
    );
  },

  stagedKey: (staged, { name, realm }) => ({
    keys: [deriveStaged(staged, name, realm.keys)],
    keyState: { source: "random" },
  }),
  stagedKeytabKeys: (staged, { name }, keys) => [deriveStaged(staged, name, keys)],
};

import type { ImportedKeys, NamespaceInput, Password } from "./input.ts";
import { chosenKeySpec, KEY_REPLACED } from "./keys.ts";
import { givesKey, proofOf } from "./passwords.ts";
import { type KeyState, type OwnedPrincipal, versionOf, withKeyState } from "./state.ts";

/** Takes the keys of an adopted Secret as they are, so that the keytabs that pods have go on working. */
export const withImport = (
  owned: OwnedPrincipal,
  imported: ImportedKeys,
  input: NamespaceInput,
): OwnedPrincipal => {
  const { name } = input;
  const { keys } = input.realm;
  const [key] = imported.keys;
  if (key === undefined || !input.keyStrategy.setsKeys) return owned;
  const comesFrom = (password: Password): boolean => givesKey(keys.realm, name, password, key);
  const withSource = (keyState: Partial<KeyState>): OwnedPrincipal =>
    withKeyState(owned, { ...KEY_REPLACED, imported: true, ...keyState }, imported.keys);

  const keySpec = chosenKeySpec(input.claims);
  if (keySpec?._tag === "Static") {
    const source = comesFrom(keySpec.password) ? "static" : "adopted";
    return withSource({ source, proof: proofOf(keys, name, key, keySpec.password) });
  }
  const { password } = imported;
  if (password === undefined || !comesFrom(password)) return withSource({ source: "random" });
  const sealed = keys.seal(name, password);
  return withSource({ source: "generated", sealed, proof: proofOf(keys, name, key, password) });
};

/** Of several adopted Secrets, the one with the highest version has the key that the old KDC used last. */
export const withLaterImport = (owned: OwnedPrincipal, input: NamespaceInput): OwnedPrincipal => {
  const { principal, state } = owned;
  const imported =
    input.createPermit?.namespace === state.namespace ? input.createPermit.imported : undefined;
  const isLater = imported?.keys[0] !== undefined && imported.keys[0].version > versionOf(principal);
  if (!state.keyState.imported || !isLater) return owned;
  const lowest = imported.keys.at(-1)!.version;
  const keys = [...imported.keys, ...principal.keys.filter(({ version }) => version < lowest)];
  return withImport(withKeyState(owned, { staged: undefined }), { ...imported, keys }, input);
};

import { keyFromPassword } from "../../kerberos/keys.ts";
import type { Password } from "../../lifecycle/input.ts";
import type { KeyStrategy, NewKey } from "../../lifecycle/key-strategy.ts";
import { generatedPassword, proofOf } from "../../lifecycle/passwords.ts";
import type { KeySource } from "../../lifecycle/state.ts";
import { deriveStaged, keytabKeys, stage, stageReturn } from "./staging.ts";

/** The operator has this KDC's master key, so it reads keys and writes them as they are. */
export const keyStrategy: KeyStrategy = {
  setsKeys: true,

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

  stage,
  stageReturn,
  stagedKey: (staged, { name, realm }) => ({
    keys: [deriveStaged(staged, name, realm.keys)],
    keyState: { source: "random" },
  }),
  keytabKeys,
};

import { Redacted } from "effect";
import { isAes, keyLength } from "./encryption-types.ts";
import type { Principal } from "./principal.ts";

const MAX_VERSION = 65535;
const MAX_KEYS = 64;
const MAX_KEY_BYTES = 64;
const MAX_ATTRIBUTE_BYTES = 8192;

/** Why a principal cannot be stored, as a clause that follows its name. */
export const storageProblem = ({ name, keys, attributes }: Principal): string | undefined => {
  if (!/^(?!-)[\w.:$+/-]{1,300}(@[\w.-]{1,200})?$/.test(name))
    return "is not a name that the operator writes";
  if (name.split("@")[0] === "K/M") return "is the master key";
  if (keys.some(({ version }) => !Number.isInteger(version) || version < 0 || version > MAX_VERSION))
    return `has a key version above ${MAX_VERSION}`;
  if (keys.some(({ type, value }) => isAes(type) && Redacted.value(value).length !== keyLength(type)))
    return "has a key of the wrong length";
  return Object.entries(attributes).flat().join("").includes("\0")
    ? "has a NUL in a string attribute"
    : undefined;
};

/** Why a principal is too large to be sure to fit in MIT's update log, as a clause that follows its name. */
export const sizeProblem = ({ keys, attributes }: Principal): string | undefined => {
  if (keys.length > MAX_KEYS) return `has more than ${MAX_KEYS} keys`;
  if (keys.some(({ value }) => Redacted.value(value).length > MAX_KEY_BYTES))
    return `has a key of more than ${MAX_KEY_BYTES} bytes`;
  return Buffer.byteLength(Object.entries(attributes).flat().join("")) > MAX_ATTRIBUTE_BYTES
    ? `has more than ${MAX_ATTRIBUTE_BYTES} bytes of string attributes`
    : undefined;
};

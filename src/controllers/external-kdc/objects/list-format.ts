import { gunzipSync, gzipSync } from "node:zlib";
import { Either } from "effect";
import type { ConfigMap } from "../../../kube/kind.ts";
import { Stall } from "../../../runtime/errors.ts";

const FORMAT = "1";
const NAMES_KEY = "names.gz";
/** Several times the most that the operator writes. */
const MAX_BYTES = 8 << 20;

export type ListContent = Pick<ConfigMap, "data" | "binaryData">;

/** One name to a line, with gzip, whose checksum shows any damage. */
export const encodeList = (realmId: string, names: ReadonlyArray<string>): ListContent => ({
  data: { format: FORMAT, realmId },
  binaryData: { [NAMES_KEY]: gzipSync(names.map((name) => `${name}\n`).join("")).toString("base64") },
});

export const realmIdOfList = (list: ConfigMap | undefined): string | undefined => list?.data?.["realmId"];

/** The names in a list of this realm, or why it must be left alone. */
export const decodeList = (realmId: string, list: ConfigMap): Either.Either<ReadonlyArray<string>, Stall> => {
  const { name } = list.metadata;
  const invalid = (message: string) => new Stall({ reason: "PrincipalListInvalid", message });
  const damaged = () =>
    invalid(
      `The list of principals in the ConfigMap ${name} is damaged. Restore it, or delete it to have it written again.`,
    );
  const format = list.data?.["format"];
  if (Number(format) > Number(FORMAT))
    return Either.left(invalid(`The ConfigMap ${name} has a format that needs a newer operator.`));
  if (format !== FORMAT || !realmIdOfList(list)) return Either.left(damaged());
  if (realmIdOfList(list) !== realmId) {
    const message = `The ConfigMap ${name} lists the principals of another realm Secret. Restore that Secret. To give those principals up instead, delete the ConfigMap.`;
    return Either.left(new Stall({ reason: "RealmMismatch", message }));
  }
  const packed = Buffer.from(list.binaryData?.[NAMES_KEY] ?? "", "base64");
  return Either.try({
    try: () => gunzipSync(packed, { maxOutputLength: MAX_BYTES }).toString().split("\n").filter(Boolean),
    catch: damaged,
  });
};

import { unverifiedRecordOf } from "../../../src/controllers/principals/secrets/record.ts";
import type { Manifest } from "../support/api.ts";
import { secretData } from "../support/manifests.ts";
import type { Namespace } from "../support/namespace.ts";
import { inKdc } from "../support/realm.ts";
import { keysIn } from "./witness.ts";

/** The keys in a Secret's keytabs, and each of its other values but krb5.conf. */
export const secretsIn = (secret: Manifest): Buffer[] =>
  Object.entries(secretData(secret)).flatMap(([key, bytes]) => {
    const keys = keysIn({ data: { key: secret.data[key] } }).map(({ hex }) => Buffer.from(hex, "hex"));
    return keys.length > 0 || key === "krb5.conf" ? keys : [bytes];
  });

/** As it would appear in a text: also inside a longer base64 value, at any of the three offsets. */
function spellings(bytes: Buffer): string[] {
  const middles = [0, 1, 2].map((offset) =>
    bytes.subarray(offset, bytes.length - ((bytes.length - offset) % 3)),
  );
  const hex = bytes.toString("hex");
  return [
    bytes.toString(),
    hex,
    hex.toUpperCase(),
    [...bytes].join(","),
    ...middles.flatMap((middle) => [middle.toString("base64"), middle.toString("base64url")]),
  ];
}

/** The names of the places that hold one of the secrets. */
export function leaks(secrets: Buffer[], places: Record<string, string>): string[] {
  const needles = [...new Set(secrets.flatMap(spellings))];
  return Object.keys(places).filter((place) => needles.some((needle) => places[place]!.includes(needle)));
}

/** All of an object but its spec and data. The record is searched as it decodes, too. */
export function outsideOf(object: Manifest): string {
  const { spec: _, data: __, metadata, ...rest } = object;
  const annotations = { ...metadata.annotations, "kubectl.kubernetes.io/last-applied-configuration": "" };
  const record = object.kind === "Secret" ? unverifiedRecordOf({ metadata }) : undefined;
  return JSON.stringify([rest, annotations, metadata.labels, record]);
}

/** The arguments of all processes in a KDC's pod, as often as bash can read them for a second. */
export const processArguments = (namespace: Namespace, pod: string) =>
  inKdc(
    namespace,
    pod,
    `for _ in {1..50}; do
      for file in /proc/[0-9]*/cmdline; do mapfile -d "" words <"$file" && echo "\${words[*]}"; done
      sleep 0.02
    done 2>/dev/null | sort -u`,
  );

export const podLogs = async (namespace: Namespace, pod: string) =>
  (await Promise.all(["kdc", "kadmin"].map((container) => namespace.logs(pod, container)))).join("");

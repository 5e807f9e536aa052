import { FileSystem } from "@effect/platform/FileSystem";
import { Array as Arr, Effect, Either } from "effect";
import { readInput, STANDARD_STREAM } from "../backup/files.ts";
import { unverifiedRecordOf } from "../controllers/principals/secrets/record.ts";
import { Secret } from "../kube/kind.ts";
import { Kube } from "../kube/kube.ts";
import { keyOf } from "../kube/object.ts";
import { clusterFlags, clusterLayer, namespaceFlag, refIn } from "./cluster.ts";
import { atMost, defineCommand, type Words } from "./command.ts";
import { CommandError, notFound, usageError } from "./errors.ts";
import { type FlagValues, optionalFlag } from "./flags.ts";
import { linesOf, listingOf, looksLikeKeytab } from "./keytab-listing.ts";
import { outputFlag, print } from "./output.ts";

const flags = {
  file: optionalFlag(["file", "f"], "FILE", "Read this file, or - for standard input."),
  key: optionalFlag(["key"], "KEY", "Only this key of the Secret. Default: all its keytabs."),
  namespace: namespaceFlag,
  output: outputFlag,
  ...clusterFlags,
};
type Options = FlagValues<typeof flags>;

const definition = {
  name: "keytab",
  summary: "List the entries of a keytab in a Secret or a file. Keys are never shown.",
  usage: "SECRET|FILE [flags]",
  examples: ["cluster-keytab -n test", "/etc/krb5.keytab", "-f - < krb5.keytab"],
  flags,
  args: (words: Words) => Either.map(atMost(1, words), ([source]) => ({ source })),
};

const SECRET_PREFIX = /^secrets?\//;

/** A bare name means a file only if that file exists and no flag suggests a Secret. */
const isFile = (source: string, { namespace, key }: Options) =>
  Effect.gen(function* () {
    if (SECRET_PREFIX.test(source)) return false;
    if (source === STANDARD_STREAM || /[\\/]/.test(source)) return true;
    if (namespace || key) return false;
    const info = yield* Effect.option((yield* FileSystem).stat(source));
    return info._tag === "Some" && info.value.type === "File";
  });

const fromFile = (path: string) => {
  const source = path === STANDARD_STREAM ? "standard input" : path;
  return Effect.map(readInput(path, source), (bytes) => [listingOf(source, bytes)]);
};

const fromSecret = (name: string, options: Options) =>
  Effect.gen(function* () {
    const ref = yield* refIn(options.namespace, name);
    const secret = yield* (yield* Kube).get(Secret, ref);
    if (!secret) return yield* notFound("Secret", ref);
    const data = Object.entries(secret.data ?? {}).map(
      ([key, text]) => [key, Buffer.from(text, "base64")] as const,
    );
    const recorded = new Set(unverifiedRecordOf(secret)?.principals.flatMap(({ keytabs = [] }) => keytabs));
    const keytabs = data.filter(([key, bytes]) =>
      options.key
        ? key === options.key
        : recorded.has(key) || key.endsWith(".keytab") || looksLikeKeytab(bytes),
    );
    if (keytabs.length === 0) {
      const keys = data.map(([key]) => key).join(", ") || "none";
      const wanted = options.key ? `key ${options.key}` : "keytab";
      return yield* new CommandError(`Secret ${keyOf(ref)} has no ${wanted}. Its keys: ${keys}.`);
    }
    return keytabs.map(([key, bytes]) => listingOf(`key ${key} of Secret ${keyOf(ref)}`, bytes));
  }).pipe(Effect.provide(clusterLayer(options)));

export const keytab = defineCommand(definition, (options) =>
  Effect.gen(function* () {
    const [source, another] = [options.file, options.source].filter(Boolean);
    if (!source || another) return yield* usageError("Name one Secret or one file. See keytab --help.");
    const [damaged, keytabs] = Arr.separate(
      options.file || (yield* isFile(source, options))
        ? yield* fromFile(source)
        : yield* fromSecret(source.replace(SECRET_PREFIX, ""), options),
    );
    if (keytabs.length > 0) {
      yield* print(options.output, { keytabs }, () =>
        keytabs.flatMap((listing) => ["", ...linesOf(listing)]).slice(1),
      );
    }
    return yield* damaged.length > 0 ? new CommandError(damaged.join(" ")) : Effect.void;
  }),
);

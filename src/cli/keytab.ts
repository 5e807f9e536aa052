import { existsSync, statSync } from "node:fs";
import { Args, Command, Options } from "@effect/cli";
import { Array as Arr, Effect, Option } from "effect";
import { readInput, STANDARD_STREAM } from "../backup/files.ts";
import { unverifiedRecordOf } from "../controllers/principals/secrets/record.ts";
import { Secret } from "../kube/kind.ts";
import { Kube } from "../kube/kube.ts";
import { keyOf } from "../kube/object.ts";
import { clusterLayer, clusterOptions, namespaceOption, optionalText } from "./cluster.ts";
import { CommandError, usageError } from "./errors.ts";
import { linesOf, listingOf, looksLikeKeytab } from "./keytab-listing.ts";
import { outputOption, print } from "./output.ts";

const config = {
  file: optionalText("file", "FILE", "Read this file, or - for standard input.").pipe(Options.withAlias("f")),
  key: optionalText("key", "KEY", "Only this key of the Secret. Default: all its keytabs."),
  namespace: namespaceOption,
  output: outputOption,
  ...clusterOptions,
  source: Args.optional(Args.text({ name: "source" })),
};
type Settings = Command.Command.ParseConfig<typeof config>;

const SECRET_PREFIX = /^secrets?\//;

const isFile = (source: string, { namespace, key }: Settings): boolean => {
  if (SECRET_PREFIX.test(source)) return false;
  if (source === STANDARD_STREAM || /[\\/]/.test(source)) return true;
  return namespace === undefined && key === undefined && existsSync(source) && statSync(source).isFile();
};

const fromFile = (path: string) => {
  const source = path === STANDARD_STREAM ? "standard input" : path;
  return Effect.map(readInput(path, source), (bytes) => [listingOf(source, bytes)]);
};

const fromSecret = (name: string, settings: Settings) =>
  Effect.gen(function* () {
    const kube = yield* Kube;
    const ref = { name, namespace: settings.namespace ?? kube.namespace };
    const secret = yield* kube.get(Secret, ref);
    if (!secret)
      return yield* new CommandError({
        message: `There is no Secret ${name} in namespace ${ref.namespace}.`,
      });
    const data = Object.entries(secret.data ?? {}).map(
      ([key, text]) => [key, Buffer.from(text, "base64")] as const,
    );
    const recorded = new Set(unverifiedRecordOf(secret)?.principals.flatMap(({ keytabs = [] }) => keytabs));
    const keytabs = data.filter(([key, bytes]) =>
      settings.key
        ? key === settings.key
        : recorded.has(key) || key.endsWith(".keytab") || looksLikeKeytab(bytes),
    );
    if (keytabs.length === 0) {
      const keys = data.map(([key]) => key).join(", ") || "none";
      const wanted = settings.key ? `key ${settings.key}` : "keytab";
      return yield* new CommandError({
        message: `Secret ${keyOf(ref)} has no ${wanted}. Its keys: ${keys}.`,
      });
    }
    return keytabs.map(([key, bytes]) => listingOf(`key ${key} of Secret ${keyOf(ref)}`, bytes));
  }).pipe(Effect.provide(clusterLayer(settings)));

export const keytab = Command.make("keytab", config, (settings) =>
  Effect.gen(function* () {
    const [source, another] = [settings.file, Option.getOrUndefined(settings.source)].filter(Boolean);
    if (!source || another) return yield* usageError("Name one Secret or one file. See keytab --help.");
    const [damaged, keytabs] = Arr.separate(
      settings.file || isFile(source, settings)
        ? yield* fromFile(source)
        : yield* fromSecret(source.replace(SECRET_PREFIX, ""), settings),
    );
    if (keytabs.length > 0) {
      yield* print(settings.output, { keytabs }, () =>
        keytabs.flatMap((listing) => ["", ...linesOf(listing)]).slice(1),
      );
    }
    return yield* damaged.length > 0 ? new CommandError({ message: damaged.join(" ") }) : Effect.void;
  }),
).pipe(Command.withDescription("List the entries of a keytab in a Secret or a file. Keys are never shown."));

import { isIP } from "node:net";
import { type Command, HelpDoc, Options, ValidationError } from "@effect/cli";
import { Duration, Either, Option } from "effect";
import { parseDuration } from "../runtime/duration.ts";
import { LOG_LEVELS, type LogLevelName } from "../telemetry/logger.ts";
import { SWITCH } from "./line/outline.ts";

type Parse<A> = (text: string) => Either.Either<A, string>;

export const variableOf = (flag: string): string => `KRB_OPERATOR_${flag.toUpperCase().replaceAll("-", "_")}`;

/** A flag, else its environment variable, else the default. All three go through the same check. */
const setting = <A>(
  [flag, value]: readonly [flag: string, placeholder: string],
  fallback: string,
  description: string,
  parse: Parse<A>,
): Options.Options<A> =>
  Options.text(flag).pipe(
    Options.withPseudoName(value),
    Options.withDescription(
      `${description}${fallback && ` Default: ${fallback}.`} Variable: ${variableOf(flag)}.`,
    ),
    Options.optional,
    Options.mapEffect((given) => {
      const text = Option.getOrUndefined(given) ?? (process.env[variableOf(flag)]?.trim() || fallback);
      const source = Option.isSome(given) ? `--${flag}` : variableOf(flag);
      return Either.mapLeft(parse(text), (expected) =>
        ValidationError.invalidValue(HelpDoc.p(`${source} must be ${expected}, not "${text}".`)),
      );
    }),
  );

const matching =
  (pattern: RegExp, expected: string): Parse<string> =>
  (text) =>
    pattern.test(text) ? Either.right(text) : Either.left(expected);

const duration: Parse<Duration.Duration> = (text) => {
  const millis = parseDuration(text) ?? 0;
  return millis >= 1000
    ? Either.right(Duration.millis(millis))
    : Either.left("a duration of 1s or more, such as 30s or 5m");
};

const boolean: Parse<boolean> = (text) =>
  Either.map(matching(/^(true|false)$/, "true or false")(text), (word) => word === "true");

const names: Parse<ReadonlyArray<string> | undefined> = (text) => {
  const list = text.split(",").map((name) => name.trim());
  if (text === "") return Either.right(undefined);
  return list.every((name) => /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/.test(name))
    ? Either.right([...new Set(list)])
    : Either.left("namespaces, with commas between");
};

const port: Parse<number> = (text) =>
  /^\d+$/.test(text) && Number(text) < 65536 ? Either.right(Number(text)) : Either.left("a port");

const address: Parse<string> = (text) => (isIP(text) ? Either.right(text) : Either.left("an IP address"));

const level: Parse<LogLevelName> = (text) =>
  Either.fromNullable(
    LOG_LEVELS.find((known) => known === text),
    () => `one of ${LOG_LEVELS.join(", ")}`,
  );

const name = matching(/^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$/, "a lower-case DNS name");

const orUnset =
  (parse: Parse<string>): Parse<string | undefined> =>
  (text) =>
    text === "" ? Either.right(undefined) : parse(text);

export const runOptions = {
  kdcImage: setting(
    ["kdc-image", "IMAGE"],
    "",
    "The image for servers that name none. Required.",
    orUnset(matching(/^\S+$/, "an image")),
  ),
  resyncInterval: setting(
    ["resync-interval", "TIME"],
    "30s",
    "The time between lists, and between inventories of each KDC.",
    duration,
  ),
  manageCrds: setting(["manage-crds", SWITCH], "true", "Whether to create and upgrade the CRDs.", boolean),
  namespaces: setting(
    ["namespaces", "LIST"],
    "",
    "The only namespaces to serve, with commas between.",
    names,
  ),
  serverNamespaces: setting(
    ["server-namespaces", "LIST"],
    "",
    "The only namespaces in which to run KrbServers.",
    names,
  ),
  clusterDomain: setting(["cluster-domain", "NAME"], "cluster.local", "The cluster's DNS domain.", name),
  leaderElect: setting(
    ["leader-elect", SWITCH],
    "true",
    "Whether to work only while holding a Lease.",
    boolean,
  ),
  leaseNamespace: setting(
    ["lease-namespace", "NAME"],
    "",
    "The Lease's namespace. Default: the pod's, or the context's.",
    orUnset(name),
  ),
  leaseName: setting(["lease-name", "NAME"], "krb-operator", "The Lease's name.", name),
  orphanGrace: setting(
    ["orphan-grace", "TIME"],
    "10m",
    "How long principals stay enabled after their object has vanished.",
    duration,
  ),
  port: setting(["port", "NUMBER"], "8080", "The port of /healthz, /readyz and /metrics.", port),
  bindAddress: setting(
    ["bind-address", "IP"],
    "",
    "The address for that port. Default: all.",
    orUnset(address),
  ),
  logLevel: setting(["log-level", LOG_LEVELS.join("|")], "info", "The least that is logged.", level),
  kubeconfig: setting(
    ["kubeconfig", "FILE"],
    "",
    "The kubeconfig. Default: $KUBECONFIG, then ~/.kube/config, then the pod's account.",
    orUnset(Either.right),
  ),
  context: setting(
    ["context", "NAME"],
    "",
    "The kubeconfig's context. Default: its current one.",
    orUnset(Either.right),
  ),
};

export type Settings = Command.Command.ParseConfig<typeof runOptions>;

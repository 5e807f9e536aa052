import { Effect, Either, Schema } from "effect";
import { DnsLabel } from "../../api/fields.ts";
import type { RotationDefaults } from "../../api/rotation.ts";
import { SERVER_KINDS, type ServerKey, serverKey, type ServerKind } from "../../api/servers.ts";
import type { KubeError } from "../../kube/errors.ts";
import { Kube } from "../../kube/kube.ts";
import { namespaceFlag, refIn } from "../cluster.ts";
import { type CommandError, notFound, usageError } from "../errors.ts";
import type { StoredServer } from "../status/report.ts";
import { KINDS } from "../status/servers.ts";

/** The argument SERVER of a command. */
export interface ServerName {
  readonly kind?: ServerKind;
  readonly namespace?: string;
  readonly name: string;
}

/** The fields that the commands read. The API server has checked their types. */
interface CommonSpec {
  readonly realm: string;
  readonly replicas?: number;
  readonly deny?: ReadonlyArray<string>;
  readonly defaults?: { readonly rotation?: RotationDefaults };
}

export interface Server extends Required<ServerName> {
  readonly key: ServerKey;
  readonly spec: CommonSpec;
  readonly stored: StoredServer;
}

export const serverNamespaceFlag = {
  ...namespaceFlag,
  help: "The server's namespace. Default: the context's.",
};

const isLabel = Schema.is(DnsLabel);

/** Reads `NAME`, `[KIND/]NAMESPACE/NAME`, and `KIND/NAME` as `kubectl get -o name` prints it. */
export const parseServerName = (text: string | undefined): Either.Either<ServerName, string> => {
  if (text === undefined) return Either.left("Missing argument <server>.");
  const parts = text.split("/");
  const name = parts.pop()!;
  // A namespace's name has neither a capital nor a dot.
  const given = parts.length > 1 || /[A-Z.]/.test(parts[0] ?? "") ? parts.shift() : undefined;
  const kind = SERVER_KINDS.find((kind) => kind.toLowerCase() === given?.split(".")[0]!.toLowerCase());
  return (kind || given === undefined) && parts.length <= 1 && [...parts, name].every((part) => isLabel(part))
    ? Either.right({ kind, namespace: parts[0], name })
    : Either.left(
        `The server must be NAME or [KIND/]NAMESPACE/NAME, where KIND is KrbServer or ExternalKdc, not "${text}".`,
      );
};

/** Without a kind it is the KrbServer of that name, or else the ExternalKdc. `namespace` is that of the flag. */
export const readServer = (
  given: ServerName,
  namespace: string | undefined,
): Effect.Effect<Server, KubeError | CommandError, Kube> =>
  Effect.gen(function* () {
    if (given.namespace && namespace && given.namespace !== namespace)
      return yield* usageError(
        `The server is named in namespace ${given.namespace}, but --namespace is ${namespace}. Give only one.`,
      );
    const ref = yield* refIn(given.namespace ?? namespace, given.name);
    const kinds = given.kind ? [given.kind] : SERVER_KINDS;
    for (const kind of kinds) {
      const stored = yield* (yield* Kube).get(KINDS[kind], ref);
      if (stored) return { ...ref, kind, key: serverKey(kind, ref), spec: stored.spec as CommonSpec, stored };
    }
    return yield* notFound(kinds.join(" or "), ref);
  });

/** The fields that begin a command's JSON. */
export const headerOf = ({
  kind,
  namespace,
  name,
  spec,
}: Server): { readonly server: Required<ServerName>; readonly realm: string } => ({
  server: { kind, namespace, name },
  realm: spec.realm,
});

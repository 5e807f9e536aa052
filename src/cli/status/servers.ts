import { Effect } from "effect";
import { ExternalKdcs } from "../../api/external-kdc.ts";
import { KrbServers } from "../../api/krb-server.ts";
import {
  SERVER_KINDS,
  type ServerKey,
  serverKey,
  type ServerKind,
  splitServerKey,
} from "../../api/servers.ts";
import type { KubeError } from "../../kube/errors.ts";
import type { Kind } from "../../kube/kind.ts";
import { Kube, unlessAbsent } from "../../kube/kube.ts";
import { refOf } from "../../kube/object.ts";
import type { Selection } from "../selection.ts";
import type { StoredServer, UnreadServer } from "./report.ts";

export const isForbidden = (error: KubeError): boolean => error.status === 403;

export const KINDS: Record<ServerKind, Kind<StoredServer>> = {
  KrbServer: KrbServers,
  ExternalKdc: ExternalKdcs,
};

/** Reads the namespace's servers and those that its objects use. A tenant may lack the right to. */
export const readServers = (
  { namespace, names }: Selection,
  used: ReadonlyArray<ServerKey>,
): Effect.Effect<ReadonlyMap<ServerKey, StoredServer | UnreadServer>, KubeError, Kube> =>
  Effect.gen(function* () {
    const kube = yield* Kube;
    const servers = new Map<ServerKey, StoredServer | UnreadServer>();
    for (const kind of names.length > 0 ? [] : SERVER_KINDS) {
      // A cluster with an earlier release has no kind ExternalKdc.
      const list = unlessAbsent(kube.list(KINDS[kind], { namespace }));
      const local = yield* Effect.catchIf(list, isForbidden, () => Effect.succeed([]));
      for (const server of local ?? []) servers.set(serverKey(kind, server.metadata), server);
    }
    for (const server of used) {
      if (servers.has(server)) continue;
      const { kind, key } = splitServerKey(server);
      const read = Effect.catchIf(kube.get(KINDS[kind], refOf(key)), isForbidden, () =>
        Effect.succeed("Unknown" as const),
      );
      servers.set(server, (key === "" ? undefined : yield* read) ?? "Missing");
    }
    return servers;
  });

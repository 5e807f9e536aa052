import { FileSystem } from "@effect/platform/FileSystem";
import { Context, Effect, Layer, type Scope } from "effect";
import { connectActiveDirectory } from "../../../backends/active-directory/client.ts";
import type { AdminClient, KdcError, Throttle } from "../../../backends/external/admin-client.ts";
import { makeKinit, type PodExec } from "../../../backends/external/kinit.ts";
import type { Kinit } from "../../../backends/external/logins.ts";
import { connectMit } from "../../../backends/mit/client.ts";
import type { RealmKeys } from "../../../kerberos/realm-keys.ts";
import type { Login } from "./credentials.ts";

export interface ConnectOptions {
  readonly realm: string;
  readonly kdcs: ReadonlyArray<string>;
  readonly keys: RealmKeys;
  readonly podExec: PodExec;
  readonly throttle: Throttle;
  readonly preferredUrl: string | undefined;
}

/** All that reaches an external KDC. */
export class KdcClients extends Context.Tag("KdcClients")<
  KdcClients,
  {
    readonly connect: (
      login: Login,
      options: ConnectOptions,
    ) => Effect.Effect<AdminClient, KdcError, Scope.Scope>;
    readonly kinit: (podExec: PodExec, throttle: Throttle) => Effect.Effect<Kinit, never, Scope.Scope>;
  }
>() {
  static readonly layer: Layer.Layer<KdcClients, never, FileSystem> = Layer.effect(
    KdcClients,
    Effect.map(FileSystem, (fs) => ({
      connect: (login, options) =>
        "mit" in login
          ? Effect.provideService(connectMit({ ...options, ...login }), FileSystem, fs)
          : connectActiveDirectory({ ...options, ...login }),
      kinit: (podExec, throttle) => Effect.provideService(makeKinit(podExec, throttle), FileSystem, fs),
    })),
  );
}

import type { FileSystem } from "@effect/platform/FileSystem";
import { Effect, Layer } from "effect";
import { MANAGER } from "../api/names.ts";
import { Kadmin } from "../backends/managed/kadmin/kadmin.ts";
import { runBackupController } from "../controllers/backup/controller.ts";
import { BackupIo } from "../controllers/backup/io.ts";
import { KdcClients } from "../controllers/external-kdc/connection/clients.ts";
import { runExternalKdcController } from "../controllers/external-kdc/controller.ts";
import { principalsLayer, runPrincipalsController } from "../controllers/principals/controller.ts";
import { restartLayer, runRestartController } from "../controllers/restart/controller.ts";
import { runServerController } from "../controllers/server/controller.ts";
import type { KubeError } from "../kube/errors.ts";
import type { Kube } from "../kube/kube.ts";
import { RealmRegistry } from "../realm/registry.ts";
import { Rollouts } from "../realm/rollouts.ts";
import { Events } from "../runtime/events.ts";
import type { Settings } from "./run-options.ts";

/** Runs the controllers until interrupted. They share one `RealmRegistry`, and know nothing else of each other. */
export const controllers = (
  settings: Settings,
  kdcImage: string,
): Effect.Effect<never, KubeError, Kube | FileSystem> => {
  const options = { ...settings, kdcImage, namespaces: settings.serverNamespaces ?? settings.namespaces };
  const services = RealmRegistry.Default.pipe(
    Layer.provideMerge(principalsLayer({ ...settings, kdcImage })),
    Layer.provideMerge(Layer.mergeAll(Kadmin.layer, KdcClients.layer, Events.layer(MANAGER))),
  );
  const servers = runServerController(options).pipe(
    Effect.raceFirst(runExternalKdcController(options)),
    Effect.raceFirst(Effect.provide(runBackupController(options), BackupIo.layer)),
  );
  const withoutRestarts = Effect.raceFirst(runPrincipalsController, servers);
  return settings.restartWorkloads
    ? Effect.raceFirst(withoutRestarts, runRestartController).pipe(
        Effect.provide(Layer.provideMerge(services, restartLayer(settings))),
      )
    : Effect.provide(withoutRestarts, Layer.provideMerge(services, Rollouts.none));
};

import type { FileSystem } from "@effect/platform/FileSystem";
import { Effect, Layer } from "effect";
import { MANAGER } from "../api/names.ts";
import { Kadmin } from "../backends/managed/kadmin/kadmin.ts";
import { principalsLayer, runPrincipalsController } from "../controllers/principals/controller.ts";
import { runServerController } from "../controllers/server/controller.ts";
import type { KubeError } from "../kube/errors.ts";
import type { Kube } from "../kube/kube.ts";
import { RealmRegistry } from "../realm/registry.ts";
import { Events } from "../runtime/events.ts";
import type { Settings } from "./run-options.ts";

/** Runs the controllers until interrupted. They share one `RealmRegistry`, and know nothing else of each other. */
export const controllers = (
  settings: Settings,
  kdcImage: string,
): Effect.Effect<never, KubeError, Kube | FileSystem> => {
  const namespaces = settings.serverNamespaces ?? settings.namespaces;
  const services = RealmRegistry.Default.pipe(
    Layer.provideMerge(principalsLayer(settings)),
    Layer.provideMerge(Layer.merge(Kadmin.layer, Events.layer(MANAGER))),
  );
  return Effect.provide(
    Effect.raceFirst(runPrincipalsController, runServerController({ ...settings, kdcImage, namespaces })),
    services,
  );
};

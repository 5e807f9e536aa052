import { Effect, Layer } from "effect";
import { MANAGER } from "../api/names.ts";
import { Kadmin } from "../backends/managed/kadmin/kadmin.ts";
import { makePrincipalsController } from "../controllers/principals/controller.ts";
import { runServerController } from "../controllers/server/controller.ts";
import { RealmRegistry } from "../realm/registry.ts";
import { Events } from "../runtime/events.ts";
import type { Settings } from "./run-options.ts";

// oxlint-disable-next-line typescript/explicit-module-boundary-types -- the type follows from the layers
export const controllers = (settings: Settings, kdcImage: string) =>
  Effect.gen(function* () {
    const principals = yield* makePrincipalsController(settings);
    const servers = runServerController({
      ...settings,
      kdcImage,
      namespaces: settings.serverNamespaces ?? settings.namespaces,
    });
    return yield* Effect.raceFirst(
      principals.run,
      Effect.provideService(servers, RealmRegistry, principals.realms),
    );
  }).pipe(Effect.scoped, Effect.provide(Layer.merge(Kadmin.layer, Events.layer(MANAGER))));

import { Effect, Either } from "effect";
import { decodeExternalKdcSpec, ExternalKdcs } from "../../api/external-kdc.ts";
import { EXTERNAL_KDC_LABEL } from "../../api/names.ts";
import { type ServerKey, serverTitle, splitServerKey } from "../../api/servers.ts";
import { CLIENT_CONTAINER, namesOf } from "../../controllers/external-kdc/names.ts";
import { Secret } from "../../kube/kind.ts";
import { Kube } from "../../kube/kube.ts";
import { type Ref, refOf } from "../../kube/object.ts";
import { realmKeysIn, realmSecretRef } from "../../servers/realm-secret.ts";
import { diagnoseExternal } from "./diagnose.ts";
import { safeLogins, type Selected } from "./lockout.ts";
import type { Login } from "./plan.ts";
import { failedToCheck, POD_RIGHTS, readyPods, type ServerResult } from "./server.ts";
import { openSession, withoutDatabase } from "./session.ts";
import { trySparingly } from "./sparingly.ts";

const RIGHTS = `get the ExternalKdc and its realm Secret, ${POD_RIGHTS}`;

/** The spec and the realm's keys, or what keeps the command from having them. */
const readRealm = (ref: Ref) =>
  Effect.gen(function* () {
    const kube = yield* Kube;
    const stored = yield* kube.get(ExternalKdcs, ref);
    if (!stored) return Either.left("It does not exist.");
    const spec = decodeExternalKdcSpec(stored.spec);
    if (Either.isLeft(spec)) return Either.left(`It is invalid: ${spec.left}.`);
    const secretRef = realmSecretRef({ ...stored, spec: spec.right });
    const secret = yield* kube.get(Secret, secretRef);
    if (!secret) return Either.left(`Its realm Secret ${secretRef.name} is missing.`);
    return Either.map(realmKeysIn(spec.right.realm, secret), (keys) => ({ spec: spec.right, keys }));
  });

/** Tries the logins from the ExternalKdc's pod, at whichever KDC answers that. */
export const checkExternalKdc = (
  script: string,
  server: ServerKey,
  logins: ReadonlyArray<Login>,
  selected: Selected,
): Effect.Effect<ServerResult, never, Kube> =>
  Effect.gen(function* () {
    const unchecked = (why: string): ServerResult => {
      const message = `${why} No login can be tried. The command status says more.`;
      return { outcomes: [], problems: [{ object: serverTitle(server), reason: "NotChecked", message }] };
    };
    const ref = refOf(splitServerKey(server).key);
    const realm = yield* readRealm(ref);
    if (Either.isLeft(realm)) return unchecked(realm.left);
    const [pod] = yield* readyPods(ref, EXTERNAL_KDC_LABEL, [namesOf(ref.name).statefulSet]);
    if (!pod) return unchecked("Its pod is not ready.");

    const { spec, keys } = realm.right;
    const safe = safeLogins(server, keys, logins, selected);
    const session = yield* openSession(pod, CLIENT_CONTAINER, withoutDatabase(script));
    const { outcomes, problems } = yield* trySparingly(server, session, safe.logins, {
      perSecond: spec.requestsPerSecond,
      diagnose: (login, output) => diagnoseExternal(login, output, spec),
    });
    return { outcomes, problems: [...safe.problems, ...problems] };
  }).pipe(
    Effect.scoped,
    Effect.catchAll((error) => Effect.succeed(failedToCheck(server, error, RIGHTS))),
  );

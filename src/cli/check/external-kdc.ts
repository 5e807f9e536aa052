import { Effect, Either } from "effect";
import { decodeExternalKdcSpec, ExternalKdcs, type ExternalKdcSpec } from "../../api/external-kdc.ts";
import { EXTERNAL_KDC_LABEL } from "../../api/names.ts";
import { type ServerKey, serverTitle, splitServerKey } from "../../api/servers.ts";
import { makeThrottle } from "../../backends/external/throttle.ts";
import { CLIENT_CONTAINER, namesOf } from "../../controllers/external-kdc/names.ts";
import { Secret } from "../../kube/kind.ts";
import { Kube } from "../../kube/kube.ts";
import { type Ref, refOf } from "../../kube/object.ts";
import { realmKeysIn, realmSecretRef } from "../../servers/realm-secret.ts";
import { diagnoseExternal, type LoginFailure } from "./diagnose.ts";
import { notTried, safeLogins, type Selected } from "./lockout.ts";
import { type Login, placeOf, type Problem } from "./plan.ts";
import { notChecked, POD_RIGHTS, readyPods, type ServerResult } from "./server.ts";
import { openSession, type Session } from "./session.ts";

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

/** Makes at most one failed login for each principal, and none after the first that no KDC answered. */
const tryLogins = (
  server: ServerKey,
  spec: ExternalKdcSpec,
  session: Session,
  logins: ReadonlyArray<Login>,
) =>
  Effect.gen(function* () {
    const throttle = makeThrottle(() => spec.requestsPerSecond);
    const outcomes: Array<LoginFailure | "Passed"> = [];
    const problems: Array<Problem> = [];
    const failed = new Set<string>();
    let isDown = false;
    yield* session.forEach(logins, (login) =>
      Effect.gen(function* () {
        if (isDown) return;
        if (failed.has(login.principal))
          return void problems.push(notTried(login, "another login of this principal has just failed"));
        yield* throttle(1);
        const failure = diagnoseExternal(login, yield* session.kinit(login), spec);
        outcomes.push(failure ?? "Passed");
        if (!failure) return;
        failed.add(login.principal);
        isDown = failure.reason === "KdcUnreachable";
        problems.push(
          isDown
            ? {
                object: serverTitle(server),
                ...failure,
                message: `${failure.message} No further login was tried.`,
              }
            : { ...placeOf(login), ...failure },
        );
      }),
    );
    return { outcomes, problems };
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

    const safe = safeLogins(server, realm.right.keys, logins, selected);
    const session = yield* openSession(pod, CLIENT_CONTAINER, [
      "bash",
      "-c",
      script,
      "check",
      "--no-database",
    ]);
    const { outcomes, problems } = yield* tryLogins(server, realm.right.spec, session, safe.logins);
    return { outcomes, problems: [...safe.problems, ...problems] };
  }).pipe(
    Effect.scoped,
    Effect.catchAll((error) =>
      Effect.succeed({ outcomes: [], problems: [notChecked(server, error, RIGHTS)] }),
    ),
  );

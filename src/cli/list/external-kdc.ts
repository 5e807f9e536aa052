import { Effect, Either, Predicate } from "effect";
import { serverTitle } from "../../api/servers.ts";
import { namesOf } from "../../controllers/external-kdc/names.ts";
import { decodeList, realmIdOfList } from "../../controllers/external-kdc/objects/list-format.ts";
import { type RecordedPrincipal, unverifiedRecordOf } from "../../controllers/principals/secrets/record.ts";
import { typeName } from "../../kerberos/encryption-types.ts";
import { hasExpired } from "../../kerberos/settings.ts";
import type { KubeError } from "../../kube/errors.ts";
import { ConfigMap, type Secret } from "../../kube/kind.ts";
import { Kube } from "../../kube/kube.ts";
import { keyOf } from "../../kube/object.ts";
import { isDenied } from "../../realm/grants.ts";
import { CommandError } from "../errors.ts";
import { progress } from "../output.ts";
import { visibleText } from "../realm/names.ts";
import type { State } from "../realm/principal.ts";
import type { Server } from "../realm/server.ts";
import { listVisible, someOf } from "../realm/visible.ts";
import { selectSecrets } from "../selection.ts";
import { isForbidden } from "../status/servers.ts";
import { readSchedule } from "./objects.ts";
import { keyAgeOf, type Row, timeText } from "./row.ts";

interface Copy extends RecordedPrincipal {
  readonly namespace: string;
  readonly object: string;
}

const visible = (text: string): string => visibleText(Buffer.from(text).toString("latin1"));

const LAST_TIME = Date.parse("2500-01-01T00:00:00Z");

/** Tenants can edit a record, and a time that no calendar has must not end the whole list. */
const hasRealTimes = ({ life: { keyedAt, retiring = [] } }: RecordedPrincipal): boolean =>
  [keyedAt, ...retiring.map(([, until]) => until)].every((time) => time >= 0 && time < LAST_TIME);

/** The newest copy of each principal in each namespace, so that one tenant's record cannot hide another's. */
const copiesIn = (server: Server, secrets: ReadonlyArray<Secret>) => {
  const copies = new Map<string, Copy>();
  const damaged: Array<string> = [];
  for (const secret of secrets) {
    const record = unverifiedRecordOf(secret);
    if (record && record.server !== server.key) continue;
    if (!record?.principals.every(hasRealTimes)) {
      damaged.push(keyOf(secret.metadata));
      continue;
    }
    const { namespace, owner } = record;
    for (const principal of record.principals) {
      const key = `${namespace} ${principal.name}`;
      if (principal.life.keyedAt > (copies.get(key)?.life.keyedAt ?? -1))
        copies.set(key, { ...principal, namespace, object: visible(owner) });
    }
  }
  return { copies: [...copies.values()], damaged };
};

const stateOf = ({ spec, stored }: Server, { name, namespace, life }: Copy, now: number): State => {
  const ignoresCase = Predicate.hasProperty(spec, "activeDirectory");
  if (isDenied({ ...stored, spec, ignoresCase }, namespace, name)) return "denied";
  return life.disabled ? "disabled" : hasExpired(life.settings, now) ? "expired" : "enabled";
};

/** The names that the operator has made, or why they cannot be read. */
const readNames = ({ namespace, name }: Server) =>
  Effect.flatMap(Kube, (kube) => kube.get(ConfigMap, { namespace, name: namesOf(name).list })).pipe(
    Effect.map((list): Either.Either<ReadonlyArray<string>, { readonly message: string }> =>
      list ? decodeList(realmIdOfList(list) ?? "", list) : Either.right([]),
    ),
    Effect.catchIf(isForbidden, (error) => Effect.succeed(Either.left(error))),
  );

/** What the cluster knows of an ExternalKdc's principals: the records of keytab Secrets, and its list of names. */
export const listExternalKdc = (
  server: Server,
  now: number,
): Effect.Effect<{ readonly rows: ReadonlyArray<Row> }, KubeError | CommandError, Kube> =>
  Effect.gen(function* () {
    const title = serverTitle(server.key);
    const names = yield* readNames(server);
    const secrets = yield* listVisible(
      (namespace) => selectSecrets({ namespace, names: [] }, { metadataOnly: true }),
      Effect.succeed([server.namespace]),
    );
    if (Either.isLeft(names) && secrets.forbidden.length > 0)
      return yield* new CommandError(
        `${title} cannot be listed. You may not list Secrets. ${names.left.message}`,
      );
    const { copies, damaged } = copiesIn(server, secrets.items);
    const notes = [
      `The KDC of ${title} cannot be listed. These are the operator's principals as the cluster has them, without those made by hand, and without lockouts or changes in the KDC.`,
      secrets.isComplete
        ? []
        : "You may not list Secrets in all namespaces, so some owners and keys may be unknown.",
      Either.isLeft(names) ? `Principals that are in no Secret are left out. ${names.left.message}` : [],
      damaged.length > 0 ? `These Secrets have no readable record: ${someOf(damaged)}.` : [],
    ];
    yield* Effect.forEach(notes.flat(), progress);

    const schedule = yield* readSchedule(
      server,
      Effect.succeed(copies.map(({ namespace }) => namespace)),
      now,
    );
    const published = copies.map((copy): Row => {
      const { name, namespace, object, life } = copy;
      const state = stateOf(server, copy, now);
      const scheduled = {
        name,
        namespace,
        holder: object,
        keyState: life,
        isStaged: life.staged !== undefined,
      };
      return {
        name: visible(name),
        origin: "Principals",
        namespace,
        object,
        state,
        version: copy.version,
        encryptionType: typeName(copy.type),
        ...keyAgeOf(life.keyedAt, now),
        ...(state === "denied" ? { rotation: "none" } : schedule(scheduled)),
        expires: timeText(life.settings?.expiresAt),
      };
    });
    const known = new Set(copies.map(({ name }) => name));
    const others = Either.getOrElse(names, () => [])
      .filter((name) => !known.has(name))
      .map((name): Row => ({
        name: visible(name),
        origin: "Principals",
        state: "unknown",
        rotation: "unknown",
      }));
    return { rows: [...published, ...others] };
  });

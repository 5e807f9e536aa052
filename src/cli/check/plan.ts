import { Either } from "effect";
import type { StoredPrincipals } from "../../api/principals.ts";
import { type ServerKey, splitServerKey } from "../../api/servers.ts";
import {
  dataKeysOf,
  DEFAULT_CONF_KEY,
  type RecordedPrincipal,
  unverifiedRecordOf,
} from "../../controllers/principals/secrets/record.ts";
import { decodeKeytab } from "../../kerberos/keytab.ts";
import { parseName } from "../../kerberos/names.ts";
import { hasExpired } from "../../kerberos/settings.ts";
import type { Secret } from "../../kube/kind.ts";
import { keyOf, type ObjectKey } from "../../kube/object.ts";
import type { KeyState } from "../../lifecycle/state.ts";
import { readinessOf, specOf } from "../status/report.ts";
import { loginSettingsOf } from "./login-settings.ts";

export interface Problem {
  /** Such as `Secret kafka/brokers`. */
  readonly object: string;
  readonly key?: string;
  readonly principal?: string;
  /** The pods at which the login fails. */
  readonly kdcs?: ReadonlyArray<string>;
  readonly reason: string;
  readonly message: string;
}

export interface Login {
  readonly server: ServerKey;
  readonly secret: ObjectKey;
  readonly key: string;
  readonly principal: string;
  readonly realm: string;
  readonly version: number;
  /** An initial password works only until its owner changes it. */
  readonly by: "keytab" | "password" | "initial";
  /** The keytab or the password, in base64. */
  readonly data: string;
  /** What the Secret's krb5.conf says about logins, as a krb5.conf in base64. */
  readonly settings: string;
  /** That krb5.conf itself, in base64. Empty with `krb5ConfKey: ""`. */
  readonly conf: string;
  readonly keyState: Pick<KeyState, "source" | "settings" | "passwordChanged">;
}

/** A principal that was asked to expire is not meant to log in after that. */
export const isMeantToWork = ({ keyState }: Login, now: number): boolean =>
  !hasExpired(keyState.settings, now);

/** Trying a first password that its owner has changed would count towards their lockout. */
export const isChangedPassword = ({ by, keyState }: Login): boolean =>
  by === "initial" && keyState.passwordChanged === true;

export const placeOf = ({
  secret,
  key,
  principal,
}: Login): Pick<Problem, "object" | "key" | "principal"> => ({
  object: `Secret ${secret}`,
  key,
  principal,
});

export const REPAIR =
  "The operator repairs this at its next resync. If it stays, see that the operator runs, and that neither the Principals nor the server is suspended.";

type LoginOrProblem = Either.Either<Login, Problem>;

/** The principals that a keytab has keys for, or what is wrong with it. */
const principalsInKeytab = (data: string): Either.Either<ReadonlySet<string>, string> =>
  Either.mapBoth(decodeKeytab(Buffer.from(data, "base64")), {
    onLeft: ({ message }) => `The keytab cannot be read: ${message}.`,
    onRight: (entries) => new Set(entries.map(({ name, realm }) => `${name}@${realm}`)),
  });

/** A login for each principal in each keytab and password of a Secret, or why there can be none. */
export const loginsOf = (secret: Secret): ReadonlyArray<LoginOrProblem> => {
  const damaged = (problem: string, place: Pick<Problem, "key" | "principal"> = {}): LoginOrProblem =>
    Either.left({
      object: `Secret ${keyOf(secret.metadata)}`,
      ...place,
      reason: "SecretDamaged",
      message: `${problem} ${REPAIR}`,
    });
  const record = unverifiedRecordOf(secret);
  // Tenants can edit the record, so its names are checked before they are passed to kinit.
  const isValid =
    record &&
    /^[-.\w]+$/.test(record.realm) &&
    /^[-a-z0-9]+\/[-a-z0-9]+$/.test(splitServerKey(record.server).key) &&
    record.principals.every(({ name }) => Either.getOrUndefined(parseName(name, record.realm)) === name);
  if (!isValid) return [damaged("Its record is missing or damaged, or is another Secret's.")];

  const { server, realm, conf: confKey = DEFAULT_CONF_KEY } = record;
  const valueOf = (key: string): string | undefined =>
    secret.data && Object.hasOwn(secret.data, key) ? secret.data[key] : undefined;
  const conf = confKey === "" ? "" : valueOf(confKey) || undefined;
  if (conf === undefined) return [damaged("The key is missing or empty.", { key: confKey })];
  const settings = Buffer.from(loginSettingsOf(Buffer.from(conf, "base64").toString())).toString("base64");
  // A principal that is disabled on purpose is not meant to log in.
  const principals = record.principals.filter(({ life }) => !life.disabled);
  return [...dataKeysOf(principals)].flatMap((key) => {
    const data = valueOf(key);
    if (!data) return [damaged("The key is missing or empty.", { key })];
    const login = ({ name, version, life }: RecordedPrincipal, by: Login["by"]): LoginOrProblem =>
      Either.right({
        server,
        secret: keyOf(secret.metadata),
        key,
        principal: name,
        realm,
        version,
        by,
        data,
        settings,
        conf,
        keyState: life,
      });
    const owner = principals.find(({ passwords }) => passwords?.includes(key));
    if (owner) return [login(owner, owner.life.source === "initial" ? "initial" : "password")];
    const inKeytab = principalsInKeytab(data);
    if (Either.isLeft(inKeytab)) return [damaged(inKeytab.left, { key })];
    return principals
      .filter(({ keytabs }) => keytabs?.includes(key))
      .map((one) =>
        inKeytab.right.has(`${one.name}@${realm}`)
          ? login(one, "keytab")
          : damaged("The keytab has no key for it.", { key, principal: one.name }),
      );
  });
};

/** Reports an object that is not ready, or else each of its Secrets that is missing. */
export const problemsOf = (
  object: StoredPrincipals,
  secrets: ReadonlySet<ObjectKey>,
): ReadonlyArray<Problem> => {
  const { namespace } = object.metadata;
  const { state, reason = state, message = "", suspended } = readinessOf(object);
  if (state !== "Ready" && !suspended)
    return [{ object: `Principals ${keyOf(object.metadata)}`, reason, message }];
  return (specOf(object)?.targets ?? [])
    .map((name) => keyOf({ namespace, name }))
    .filter((key) => !secrets.has(key))
    .map((key) => ({
      object: `Secret ${key}`,
      reason: "SecretMissing",
      message: `It does not exist, or has lost its labels. ${REPAIR}`,
    }));
};

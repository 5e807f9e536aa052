import { Array as Arr } from "effect";
import type { StoredPrincipals } from "../../api/principals.ts";
import type { ServerKey } from "../../api/servers.ts";
import { contentsOf, recordHeaderOf, verifiedRecordOf } from "../../controllers/principals/secrets/record.ts";
import type { RealmKeys } from "../../kerberos/realm-keys.ts";
import type { Secret } from "../../kube/kind.ts";
import { keyOf, refOf } from "../../kube/object.ts";
import { serverOf } from "../status/report.ts";
import { type Login, placeOf, type Problem, REPAIR } from "./plan.ts";

// An external KDC counts wrong keys towards a lockout, and has accounts that are not the operator's.

/** What `check` has read of the tenants' objects. */
export interface Selected {
  readonly objects: ReadonlyArray<StoredPrincipals>;
  readonly secrets: ReadonlyArray<Secret>;
}

const isAsPublished = (keys: RealmKeys, secret: Secret): boolean => {
  const header = recordHeaderOf(secret);
  const record = header && verifiedRecordOf(keys, secret, header)?.record;
  return record !== undefined && record.contents === contentsOf(keys, record.principals, secret.data ?? {});
};

export const notTried = (login: Login, why: string): Problem => ({
  ...placeOf(login),
  reason: "NotChecked",
  message: `It was not tried, so as not to lock the account: ${why}.`,
});

/**
 * The logins that may be tried, and why the others may not. Only what the operator published is tried, so an edited
 * Secret cannot aim wrong keys at an account. A tenant lacks the `keys` to tell, but could send any from their own
 * pods anyway. The newest keys come first, since a login that works clears the KDC's count of wrong ones.
 */
export const safeLogins = (
  server: ServerKey,
  keys: RealmKeys | undefined,
  logins: ReadonlyArray<Login>,
  { objects, secrets }: Selected,
): { readonly logins: ReadonlyArray<Login>; readonly problems: ReadonlyArray<Problem> } => {
  const used = new Set(logins.map(({ secret }) => secret));
  const edited = new Set(
    secrets
      .filter((secret) => used.has(keyOf(secret.metadata)) && keys && !isAsPublished(keys, secret))
      .map(({ metadata }) => keyOf(metadata)),
  );
  const taken = new Set(
    objects
      .filter((object) => serverOf(object) === server)
      .flatMap(({ metadata, status }) =>
        (status?.problems ?? [])
          .filter(({ reason }) => reason === "PrincipalTaken")
          .map(({ name }) => `${metadata.namespace} ${name}`),
      ),
  );
  const [safe, foreign] = Arr.partition(
    logins.filter(({ secret }) => !edited.has(secret)),
    ({ secret, principal }) => taken.has(`${refOf(secret).namespace} ${principal}`),
  );
  const message = `It was edited, or was made with another realm Secret, so none of its keys was tried. ${REPAIR}`;
  return {
    logins: safe.toSorted((a, b) => b.version - a.version),
    problems: [
      ...[...edited].map((key) => ({ object: `Secret ${key}`, reason: "SecretDamaged", message })),
      ...foreign.map((login) => notTried(login, "the principal is now someone else's")),
    ],
  };
};

import { Clock, Effect } from "effect";
import { millis } from "../../../api/fields.ts";
import { type KrbServer, KrbServers } from "../../../api/krb-server.ts";
import type { People } from "../../../api/people.ts";
import type { Call } from "../../../backends/managed/kadmin/error.ts";
import { PEOPLE_POLICY, peoplePolicyLine } from "../../../kerberos/policies.ts";
import { storableLifetime } from "../../../kerberos/settings.ts";
import type { PeopleRules } from "../../../lifecycle/state.ts";
import { timestamp } from "../../../runtime/conditions.ts";
import { Retry } from "../../../runtime/errors.ts";
import { warnAndLog } from "../../../runtime/events.ts";
import type { PrimarySession } from "./sessions.ts";

const lengthOf = (duration: string): number => storableLifetime(millis(duration));

export const peopleRulesOf = ({ maxAge, mustChangeFirstPassword }: People): PeopleRules => ({
  maxAge: maxAge === undefined ? undefined : lengthOf(maxAge),
  mustChange: mustChangeFirstPassword || undefined,
});

const policyLineOf = ({ maxAge = "0s", lockout, ...quality }: People): string =>
  peoplePolicyLine({
    ...quality,
    maxAge: lengthOf(maxAge) / 1000,
    maxFailures: lockout.failures,
    lockout: lengthOf(lockout.duration) / 1000,
  });

export const configureAdmins = ({ metadata, spec }: KrbServer, { adminRights }: PrimarySession): Call<void> =>
  adminRights.configure({ namespace: metadata.namespace, admins: spec.admins ?? [] });

/** Writes the policy of `spec.people`, and returns a problem if the KDC refuses it. One that is not in use stays. */
export const syncPeoplePolicy = Effect.fnUntraced(function* (server: KrbServer, session: PrimarySession) {
  const line = server.spec.people && policyLineOf(server.spec.people);
  const outcome = line === undefined ? undefined : yield* session.kadmin.ensurePeoplePolicy(line);
  if (outcome?._tag === "Refused") {
    const message = `The KDC refused the policy of spec.people: ${outcome.message}.`;
    return [new Retry({ reason: outcome.reason, message })];
  }
  if (outcome?._tag === "Written" && session.peoplePolicy === line) {
    const message = `The policy ${PEOPLE_POLICY} was changed or deleted by hand, which is undone. Change spec.people. (${timestamp(yield* Clock.currentTimeMillis)})`;
    yield* warnAndLog(KrbServers, server, "HandEditUndone", message);
  }
  session.peoplePolicy = line;
  return [];
});

import { Clock, Effect, Schedule, type Scope } from "effect";
import { parseName } from "../../kerberos/names.ts";
import type { Principal } from "../../kerberos/principal.ts";
import { type Change, nameOf } from "../../lifecycle/change.ts";
import { namespaceOf } from "../../lifecycle/state.ts";
import type { PrincipalStore } from "../../realm/backend.ts";
import { aclOf, activeAdmins, type Admins } from "./admin-acl.ts";
import type { Call } from "./kadmin/error.ts";
import type { Session } from "./kadmin/kadmin.ts";
import { personStateOf } from "./people.ts";

const UPDATE_INTERVAL = "5 seconds";
/** kadmind must be restarted to read its ACL. After a burst of this many, tenants' people cause one restart in each period. */
const [RESTART_BURST, RESTART_PERIOD_MS] = [5, 30_000];

export interface AdminRights extends Pick<PrincipalStore, "apply"> {
  /** Must be called before a session creates or converts a principal, since kadmind may have an earlier one's ACL. */
  readonly configure: (admins: Admins) => Call<void>;
  /** Whether an admin's principal has yet to be made. */
  readonly lacksAdmin: () => boolean;
}

/** Keeps kadmind's ACL in line with the admins and the people. `apply` takes a name out of it before that stops being a person. */
export const makeAdminRights = (
  session: Session,
  realm: string,
): Effect.Effect<AdminRights, never, Scope.Scope> =>
  Effect.gen(function* () {
    const { principals } = session;
    const exclusively = (yield* Effect.makeSemaphore(1)).withPermits(1);
    let admins: Admins | undefined;
    let written: { readonly acl: string; readonly people: ReadonlyMap<string, Principal> } | undefined;

    const isResettable = (principal: Principal): boolean =>
      personStateOf(principal) !== undefined &&
      parseName(`${principal.name}@${realm}`, realm)._tag === "Right" &&
      !admins!.admins.some((admin) => admin.principal === principal.name);

    const allPeople = (): ReadonlyArray<Principal> =>
      admins!.admins.some(({ may }) => may.includes("ResetPasswords"))
        ? [...principals.values()].filter(isResettable)
        : [];

    const write = Effect.fnUntraced(function* (people: ReadonlyArray<Principal>) {
      const active = activeAdmins(admins!, principals, yield* Clock.currentTimeMillis);
      const acl = aclOf(realm, active, people.map(({ name }) => name).sort());
      if (acl !== written?.acl) yield* session.setAdminAcl(acl);
      written = { acl, people: new Map(people.map((person) => [person.name, person])) };
    });

    /** The time by which the restarts so far are paid off, at one in each period. */
    let paidOffAt = 0;

    /** A change among the admins themselves is never put off. */
    const update = Effect.gen(function* () {
      if (!written) return;
      const [now, people, listed] = [yield* Clock.currentTimeMillis, allPeople(), written.people];
      const differs = people.length !== listed.size || people.some(({ name }) => !listed.has(name));
      const mustWait = differs && paidOffAt > now + (RESTART_BURST - 1) * RESTART_PERIOD_MS;
      if (differs && !mustWait) paidOffAt = Math.max(paidOffAt, now) + RESTART_PERIOD_MS;
      yield* write(mustWait ? [...listed.values()] : people);
    }).pipe(exclusively);
    yield* Effect.forkScoped(Effect.ignore(Effect.schedule(update, Schedule.spaced(UPDATE_INTERVAL))));

    /** A namespace's other people go too until an update adds them, so a tenant causes one such restart in between. */
    const withdraw = (changes: ReadonlyArray<Change>): Call<void> => {
      const people = written?.people ?? new Map<string, Principal>();
      const namespaces = new Set(
        changes
          .filter((change) => people.has(nameOf(change)))
          .filter((change) => change._tag !== "Remove" && !personStateOf(change.after))
          .map((change) => namespaceOf(people.get(nameOf(change))!)),
      );
      if (namespaces.size === 0) return Effect.void;
      return write([...people.values()].filter((person) => !namespaces.has(namespaceOf(person))));
    };

    return {
      lacksAdmin: () => admins?.admins.some(({ principal }) => !principals.has(principal)) ?? false,
      configure: (next) =>
        Effect.suspend(() => {
          if (written && JSON.stringify(next) === JSON.stringify(admins)) return Effect.void;
          return exclusively(Effect.suspend(() => ((admins = next), write(allPeople()))));
        }),
      apply: (changes) =>
        exclusively(Effect.suspend(() => Effect.zipRight(withdraw(changes), session.apply(changes)))),
    };
  });

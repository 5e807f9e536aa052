import { Clock, Effect } from "effect";
import type { KdcReason } from "../../../backends/external/admin-client.ts";
import type { Kinit, LoginOutcome } from "../../../backends/external/logins.ts";
import { typeNumber } from "../../../kerberos/encryption-types.ts";
import type { RealmKeys } from "../../../kerberos/realm-keys.ts";
import { type Stall, Wait } from "../../../runtime/errors.ts";
import { kdcProblem, retryDelay } from "./retries.ts";

/** A reserved name, so no tenant has it and no account can be locked by it. */
const PROBE = "krb-operator/probe";
const TYPES = [typeNumber("aes256-cts-hmac-sha1-96"), typeNumber("aes128-cts-hmac-sha1-96")];

const problemOf = (outcome: LoginOutcome, wakeAt: number): Wait | Stall | undefined => {
  const failing = (reason: KdcReason, message: string) => kdcProblem({ reason, message }, wakeAt);
  switch (outcome._tag) {
    case "Passed":
    case "UnknownName":
    case "WrongKey":
      return undefined;
    case "NotTried":
      return new Wait({
        reason: "PodNotReady",
        message: `No login can be tried yet: ${outcome.words}.`,
        wakeAt,
      });
    case "Unreachable":
      return failing(
        "KdcUnreachable",
        `No KDC of spec.kdcs answers: ${outcome.words}. Check the addresses, and that pods may reach them.`,
      );
    case "ClockSkew":
      return failing(
        "ClockSkew",
        `The KDC's clock and the node's differ: ${outcome.words}. Synchronize them.`,
      );
    case "Refused":
      return failing(
        "KdcRefused",
        `The KDC refuses logins: ${outcome.words}. Check spec.realm and spec.kdcs.`,
      );
  }
};

/** `pod` identifies the pod, and with it its krb5.conf. `hasJustPassed` is true once for each. */
export type Probe = (pod: string) => Effect.Effect<{ problem?: Wait | Stall; hasJustPassed?: boolean }>;

/** LDAP does not show that a KDC of spec.kdcs answers, so this asks one for a name that it cannot have. */
export const makeProbe = (keys: RealmKeys, kinit: Kinit): Probe => {
  let last: { pod: string; problem: Wait | Stall | undefined; failures: number } | undefined;
  const keytab = TYPES.map((type) => ({
    realm: keys.realm,
    name: PROBE,
    key: keys.key("probe", PROBE, type, 1),
  }));

  return Effect.fnUntraced(function* (pod: string) {
    const known = last?.pod === pod ? last : undefined;
    if (known && (yield* Clock.currentTimeMillis) < (known.problem?.wakeAt ?? Infinity))
      return { problem: known.problem };
    const outcome = yield* kinit(keytab);
    const failures = (known?.failures ?? 0) + 1;
    const problem = problemOf(
      outcome,
      (yield* Clock.currentTimeMillis) + retryDelay("KdcUnreachable", failures),
    );
    last = { pod, problem, failures };
    return { problem, hasJustPassed: !problem };
  });
};

import { type Login, type Problem, REPAIR } from "./plan.ts";

export interface KinitResult {
  readonly code: number;
  readonly output: string;
}

export type LoginFailure = Pick<Problem, "reason" | "message">;

const TIMED_OUT = 124;

/** Undefined for a login that works. `kdcVersion` is that of the principal's newest key there. */
export const diagnose = (
  login: Login,
  { code, output: said }: KinitResult,
  kdcVersion: number | undefined,
): LoginFailure | undefined => {
  // The KDC has then accepted the password, and kinit got no new one to set.
  if (code === 0 || (login.by === "initial" && said.includes("You must change it now"))) return undefined;
  if (said.includes("not found in Kerberos database")) {
    return { reason: "PrincipalMissing", message: `The KDC does not have this principal. ${REPAIR}` };
  }
  if (said.includes("credentials have been revoked")) {
    const message =
      "The principal is disabled or locked out. If it is still wanted, see that a Principals lists it and that the server grants it. To end a lockout, run modprinc -unlock in kadmin.local.";
    return { reason: "PrincipalDisabled", message };
  }
  if (/Preauthentication failed|Password incorrect|no suitable keys|Key table entry not found/.test(said)) {
    const versions =
      kdcVersion === login.version
        ? `The Secret and the KDC have different keys of version ${login.version}.`
        : `The Secret has version ${login.version} of the key, and the KDC has version ${kdcVersion}.`;
    return { reason: "KeyMismatch", message: `${versions} ${REPAIR}` };
  }
  if (code === TIMED_OUT || said.includes("Cannot contact any KDC")) {
    return {
      reason: "KdcUnreachable",
      message: "The KDC does not answer. Read the log of its container kdc.",
    };
  }
  const words = /kinit: (.*)/.exec(said)?.[1] ?? `exit code ${code}`;
  return {
    reason: "LoginFailed",
    message: `kinit failed (${words}). The log of the KDC's container kdc has its side.`,
  };
};

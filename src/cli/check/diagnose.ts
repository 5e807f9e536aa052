import { type Login, type Problem, REPAIR } from "./plan.ts";

export type LoginFailure = Pick<Problem, "reason" | "message">;

const TIMED_OUT = 124;

/** Explains a failed login from kinit's exit code and output. `kdcVersion` is the KDC's newest key version. */
export const diagnose = (
  login: Login,
  output: string,
  kdcVersion: number | undefined,
): LoginFailure | undefined => {
  const code = parseInt(output, 10);
  // A KDC that demands a password change has accepted the password.
  if (code === 0 || (login.by === "initial" && output.includes("You must change it now"))) return undefined;
  if (output.includes("not found in Kerberos database")) {
    return { reason: "PrincipalMissing", message: `The KDC does not have this principal. ${REPAIR}` };
  }
  if (output.includes("credentials have been revoked")) {
    const message =
      "The principal is disabled or locked out. If it is still wanted, see that a Principals lists it and that the server grants it. To end a lockout, run modprinc -unlock in kadmin.local.";
    return { reason: "PrincipalDisabled", message };
  }
  if (/Preauthentication failed|Password incorrect|no suitable keys|Key table entry not found/.test(output)) {
    const versions =
      kdcVersion === login.version
        ? `The Secret and the KDC have different keys of version ${login.version}.`
        : `The Secret has version ${login.version} of the key, and the KDC has version ${kdcVersion}.`;
    return { reason: "KeyMismatch", message: `${versions} ${REPAIR}` };
  }
  if (code === TIMED_OUT || output.includes("Cannot contact any KDC")) {
    return {
      reason: "KdcUnreachable",
      message: "The KDC does not answer. Read the log of its container kdc.",
    };
  }
  const detail = /kinit: (.*)/.exec(output)?.[1] ?? `exit code ${code}`;
  return {
    reason: "LoginFailed",
    message: `kinit failed (${detail}). The log of the KDC's container kdc has its side.`,
  };
};

/** Marks an entry without keys that only reserves a name until its first write. No such policy exists. */
export const PLACEHOLDER_POLICY = "krb-operator-claim";

/** Stops a principal from changing its own password or keys. It does not bind an administrator. */
export const MANAGED_POLICY = "krb-operator-managed";

const MINIMUM_LIFE = 50 * 365 * 24 * 3600;

/** As a dump has it: the minimum password life, and MIT's defaults for the rest. */
export const MANAGED_POLICY_LINE = `policy\t${MANAGED_POLICY}\t${MINIMUM_LIFE}\t0\t1\t1\t1\t0\t0\t0\t0\t0\t0\t0\t-\t0`;

export const isManagedPolicy = (line: string): boolean => line.startsWith(`policy\t${MANAGED_POLICY}\t`);

/** An administrator may tune the rest of the policy, such as its lockout. */
export const isManagedPolicyIntact = (line: string): boolean =>
  line.startsWith(`policy\t${MANAGED_POLICY}\t${MINIMUM_LIFE}\t0\t`);

/** The policy of people in a realm with `spec.people`. No workload has it, so its lockout cannot stop a service. */
export const PEOPLE_POLICY = "krb-operator-people";

/** Times are in seconds. */
export interface PasswordPolicy {
  readonly maxAge: number;
  readonly minLength: number;
  readonly minClasses: number;
  readonly history: number;
  readonly maxFailures: number;
  readonly lockout: number;
}

/** As a dump has it. A wrong password counts for as long as a lockout lasts. */
export const peoplePolicyLine = (policy: PasswordPolicy): string => {
  const { maxAge, minLength, minClasses, history, maxFailures, lockout } = policy;
  const quality = [0, maxAge, minLength, minClasses, history];
  return ["policy", PEOPLE_POLICY, ...quality, 0, maxFailures, lockout, lockout, 0, 0, 0, "-", 0].join("\t");
};

export const isPeoplePolicy = (line: string): boolean => line.startsWith(`policy\t${PEOPLE_POLICY}\t`);

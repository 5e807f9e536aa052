import { Either, Redacted } from "effect";
import type { SecretKeyRef } from "../../../api/fields.ts";
import type { Entry, PrincipalsSpec, Problem } from "../../../api/principals.ts";
import { isReserved, parseName, passwordProblem } from "../../../kerberos/names.ts";
import type { PrincipalSettings } from "../../../kerberos/settings.ts";
import { type Failure, invalid, unsupported } from "../../../lifecycle/failure.ts";
import type { Password } from "../../../lifecycle/input.ts";
import { expandHosts, type HostContext } from "./hosts.ts";
import { hasPodKeytabs, type KeytabSlot, podSlots } from "./pod-keytabs.ts";
import { settingsOf } from "./settings.ts";

export const MAX_PRINCIPALS = 5000;

export type PasswordSource =
  | { readonly _tag: "Random" }
  | { readonly _tag: "Initial" }
  | { readonly _tag: "Inline"; readonly password: Password }
  | { readonly _tag: "Referenced"; readonly ref: SecretKeyRef }
  | { readonly _tag: "Invalid"; readonly failure: Failure };

/** One principal that an entry asks for, with the Secret and the data keys for its keytab and its password. */
export interface PlannedEntry {
  readonly name: string;
  readonly password: PasswordSource;
  readonly service: boolean;
  readonly disabled?: boolean;
  readonly pac?: boolean;
  /** Undefined if they are invalid, or if the KDC cannot do what the entry asks. */
  readonly settings?: PrincipalSettings;
  readonly secret: string;
  readonly keytab?: string;
  readonly inPodKeytab?: KeytabSlot["inPodKeytab"];
  /** It comes first in its keytab, since a client that names no principal logs in as the first. */
  readonly isFirst?: boolean;
  readonly passwordKey?: string;
}

export interface Plan {
  /** By principal. One principal can go into several Secrets and keytabs. */
  readonly entries: ReadonlyMap<string, ReadonlyArray<PlannedEntry>>;
  /** Entries that could not be turned into principals. */
  readonly problems: ReadonlyArray<Problem>;
}

export interface PlanContext extends HostContext {
  readonly object: string;
  readonly realm: string;
  readonly reserves: (name: string) => boolean;
  readonly unsupported?: (entry: Entry) => string | undefined;
  /** Why the pods of StatefulSets are not to be turned into names. What the object already has stays. */
  readonly refusal?: Failure;
}

const MAX_NAME = 300;

export const problemOf = (entry: string, { reason, message }: Failure): Problem => ({
  name: entry.slice(0, MAX_NAME),
  reason,
  message,
});

const RANDOM: PasswordSource = { _tag: "Random" };

const sourceOf = ({ password = {}, service }: Entry): PasswordSource => {
  const { type, value, valueFrom } = password;
  const refuse = (message: string): PasswordSource => ({ _tag: "Invalid", failure: invalid(message) });
  const given = value !== undefined || valueFrom !== undefined;
  if (type === "initial" && given)
    return refuse("an initial password is made by the operator. Remove its value.");
  if (type === "initial" && service) return refuse("a person is never a service. Remove service: true.");
  if (type === "initial") return { _tag: "Initial" };
  if (type === "random" || (type === undefined && !given)) return RANDOM;
  if (valueFrom && value === undefined) return { _tag: "Referenced", ref: valueFrom.secretKeyRef };
  if (valueFrom || value === undefined) return refuse("a static password needs either value or valueFrom.");
  const problem = passwordProblem(value);
  return problem ? refuse(`the password ${problem}.`) : { _tag: "Inline", password: Redacted.make(value) };
};

const asDataKey = (name: string): string => name.replace(/[^-._A-Za-z0-9]|^\.(?=\.|$)/g, "_").slice(0, 253);

const checkName = (text: string, context: PlanContext): Either.Either<string, Failure> =>
  Either.flatMap(
    Either.mapLeft(parseName(text, context.realm), (cause) => invalid(`the name ${cause}.`)),
    (name) =>
      isReserved(name) || context.reserves(name)
        ? Either.left({ reason: "ReservedName", message: "the realm itself uses this name. Choose another." })
        : Either.right(name),
  );

export const secretNameOf = (entry: Entry, object: string): string => entry.secret?.name ?? object;

const tooMany = (entry: Entry): Failure => {
  const counting = hasPodKeytabs(entry) ? ", counting each once for every pod's keytab that has it" : "";
  return invalid(
    `its hosts take this object past ${MAX_PRINCIPALS} principals${counting}. Split the object.`,
  );
};

/** Where an entry's principals go. With `failure` they are not served, and stay in the keytabs that have them. */
interface Slots {
  readonly slots: ReadonlyArray<KeytabSlot>;
  readonly failure?: Failure;
}

/** The principals that a spec asks for. A bad entry becomes a problem, and does not affect the others. */
export const planOf = (spec: PrincipalsSpec, context: PlanContext): Plan => {
  const entries = new Map<string, Array<PlannedEntry>>();
  const problems: Array<Problem> = [];
  const haveFirst = new Set<string>();
  let count = 0;

  const slotsOf = (entry: Entry): Slots => {
    const { keytab } = entry;
    const inKeytab = (names: ReadonlyArray<string>): Slots => ({
      slots: names.map((name) => ({ name, keytab })),
    });
    if (!entry.hosts) return inKeytab([entry.name]);
    const report = (failure: Failure): number => problems.push(problemOf(entry.name, failure));
    const service = checkName(entry.name, context);
    if (Either.isLeft(service)) return inKeytab([entry.name]);
    const { size, names, byPod, existing, missing } = expandHosts(service.right, entry.hosts, context);
    const isByPod = hasPodKeytabs(entry);
    const refuse = (failure: Failure): Slots => {
      report(failure);
      if (!isByPod) return inKeytab(existing().filter((name) => !entries.has(name)));
      // The pods that it has, times its other hosts, may be too many too, so it fails and keeps its keytabs.
      const kept = existing().filter((name) => !entries.has(name) || count < MAX_PRINCIPALS);
      return { slots: kept.map((name) => ({ name, keytab, inPodKeytab: "shared" })), failure };
    };
    if (context.refusal && entry.hosts.statefulSets?.length) return refuse(context.refusal);
    if (missing) {
      const message = `StatefulSet ${missing} does not exist or has no serviceName. Create it, or set minReplicas and serviceName here.`;
      report({ reason: "StatefulSetNotFound", message });
    }
    if (count + (isByPod ? byPod.size : size) > MAX_PRINCIPALS) return refuse(tooMany(entry));
    return isByPod ? { slots: podSlots(keytab, byPod.hosts()) } : inKeytab(names());
  };

  for (const entry of spec.list) {
    const lack = context.unsupported?.(entry);
    const settings = lack ? Either.left(unsupported(lack)) : settingsOf(entry);
    const { slots, failure = Either.getOrUndefined(Either.flip(settings)) } = slotsOf(entry);
    const password: PasswordSource = failure ? { _tag: "Invalid", failure } : sourceOf(entry);
    const isPerson = entry.password?.type === "initial";
    const published = isPerson || entry.secret?.type === "KeytabAndPassword";
    const secret = secretNameOf(entry, context.object);
    for (const { name: text, keytab, inPodKeytab } of slots) {
      count++;
      const checked = checkName(text, context);
      if (Either.isLeft(checked)) {
        const problem = problemOf(text, checked.left);
        // A host that pods share has one slot after another, and is reported once.
        if (!inPodKeytab || problems.at(-1)?.name !== problem.name) problems.push(problem);
        continue;
      }
      const name = checked.right;
      const isFirst = inPodKeytab === "own" && !haveFirst.has(`${secret}/${keytab}`);
      if (isFirst) haveFirst.add(`${secret}/${keytab}`);
      if (!entries.has(name)) entries.set(name, []);
      entries.get(name)!.push({
        name,
        password,
        service: entry.service ?? !isPerson,
        disabled: entry.disabled,
        pac: entry.pac,
        settings: Either.getOrUndefined(settings),
        secret,
        keytab: isPerson ? undefined : keytab,
        inPodKeytab,
        isFirst,
        passwordKey: published ? (entry.secret?.passwordKey ?? asDataKey(text)) : undefined,
      });
    }
  }
  return { entries, problems };
};

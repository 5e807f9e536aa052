import { Array as Arr, Either } from "effect";
import type { PrincipalsSpec } from "../../../api/principals.ts";
import { typeName } from "../../../kerberos/encryption-types.ts";
import { isReserved, parseName } from "../../../kerberos/names.ts";
import type { Secret } from "../../../kube/kind.ts";
import { keyOf } from "../../../kube/object.ts";
import { unreadableKey, type Verdict } from "../../../lifecycle/decide.ts";
import { type Failure, notGranted, SERVER_NOT_READY } from "../../../lifecycle/failure.ts";
import type { Origin, Wish } from "../../../lifecycle/input.ts";
import { fits } from "../../../lifecycle/passwords.ts";
import { NAMESPACE_ATTRIBUTE, type OwnedPrincipal, versionOf } from "../../../lifecycle/state.ts";
import { isDenied } from "../../../realm/grants.ts";
import { importsOf, mergeImports } from "../secrets/adoption.ts";
import { misfitsOf } from "../secrets/layout.ts";
import { publishedOf } from "../secrets/published.ts";
import { type Claimant, tenureOf } from "../secrets/tenure.ts";
import type { Plan, Wanted } from "../spec/entries.ts";
import { grantOf, type View, wishOf } from "../world.ts";

/** An entry's principal, with the key that it asks for or the reason why it is not served. */
export interface Line extends Wanted {
  readonly outcome: Either.Either<Wish, Failure>;
}

export interface Target {
  readonly name: string;
  readonly existing: Secret | undefined;
  readonly tenure: "Ours" | "Adoptable" | "Refused";
  readonly lines: ReadonlyArray<Line>;
}

export interface Admission {
  readonly targets: ReadonlyArray<Target>;
  readonly origins: ReadonlyMap<string, Origin>;
}

export interface Applicant {
  readonly view: View;
  readonly namespace: string;
  readonly spec: PrincipalsSpec;
  readonly claimant: Claimant;
}

export const failing = (line: Line, cause: Failure | undefined): Line =>
  cause && Either.isRight(line.outcome) ? { ...line, outcome: Either.left(cause) } : line;

const grantProblem = ({ view, namespace }: Applicant, name: string): Failure | undefined => {
  const server = keyOf(view.realm.server.metadata);
  const granted = grantOf(view, namespace, name);
  if (granted === false) return notGranted(server, namespace);
  if (isDenied(view.realm.server, namespace, name)) {
    const message = `KrbServer ${server} denies this name, so it cannot log in. Ask its owner to take it out of spec.deny.`;
    return { reason: "Denied", message };
  }
  if (granted) return undefined;
  const forbidden = view.world.namespaces.failure();
  return forbidden
    ? {
        reason: "Forbidden",
        message: `a grant by namespaceSelector needs this namespace's labels. ${forbidden.message}`,
      }
    : { reason: "NamespaceNotFound", message: "the operator has not yet seen this namespace's labels." };
};

const screen = (
  name: string,
  wanted: ReadonlyArray<Wanted>,
  existing: Secret | undefined,
  who: Applicant,
): Target => {
  const { view, namespace, claimant } = who;
  if (existing && !view.world.records.mayRead(existing)) {
    const outcome = Either.left(notGranted(keyOf(view.realm.server.metadata), namespace));
    return { name, existing, tenure: "Refused", lines: wanted.map((one) => ({ ...one, outcome })) };
  }
  const tenure = tenureOf(name, existing, claimant);
  const lines = wanted.map((one): Line => {
    const cause = grantProblem(who, one.name) ?? (tenure._tag === "Refused" ? tenure : undefined);
    return { ...one, outcome: cause ? Either.left(cause) : wishOf(view.world, namespace, one) };
  });
  const misfits = misfitsOf(
    lines.filter((line) => Either.isRight(line.outcome)),
    {
      realm: claimant.keys.realm,
      confKey: who.spec.secretTemplate.krb5ConfKey,
      confBytes: view.realm.krb5Conf.length,
      published: existing && publishedOf(claimant.keys, existing),
    },
  );
  return {
    name,
    existing,
    tenure: tenure._tag,
    lines: lines.map((line) => failing(line, misfits.get(line))),
  };
};

/** Decides which entries may go to the KDC. No principal is made for one that could not be published. */
export const admit = (plan: Plan, existing: ReadonlyMap<string, Secret>, who: Applicant): Admission => {
  const { realm } = who.view;
  const origin = { namespace: who.namespace, object: who.claimant.object };
  const origins = new Map<string, Origin>();
  const mayClaim = (name: string): boolean =>
    Either.isRight(parseName(name, realm.keys.realm)) &&
    !name.includes("@") &&
    !isReserved(name) &&
    !realm.reserves(name);

  const adopt = (target: Target): Target => {
    if (
      target.lines.every((line) => Either.isLeft(line.outcome) && line.outcome.left.reason === "NotGranted")
    )
      return target;
    const { types } = realm;
    const imports = importsOf(target.existing!, target.lines, realm.keys.realm, types);
    if (Either.isLeft(imports))
      return { ...target, lines: target.lines.map((line) => failing(line, imports.left)) };
    const failed = new Set(
      target.lines.filter((line) => Either.isLeft(line.outcome)).map((line) => line.name),
    );
    for (const [name, imported] of imports.right) {
      if (!mayClaim(name) || failed.has(name) || imported.keys.length === 0) continue;
      const other = origins.get(name)?.imported;
      origins.set(name, { ...origin, imported: other ? mergeImports(other, imported, types) : imported });
    }
    return target;
  };

  const bySecret = Arr.groupBy([...plan.wanted.values()].flat(), (wanted) => wanted.secret);
  const targets = Object.entries(bySecret)
    .map(([name, wanted]) => screen(name, wanted, existing.get(name), who))
    .map((target) => (target.tenure === "Adoptable" ? adopt(target) : target));
  for (const line of targets.flatMap((target) => target.lines)) {
    if (Either.isRight(line.outcome) && !origins.has(line.name)) origins.set(line.name, origin);
  }
  return { targets, origins };
};

export const TYPE_NOT_PERMITTED = "EncryptionTypeNotPermitted";

const typeProblem = ({ view }: Applicant, { principal }: OwnedPrincipal): Failure | undefined => {
  const { permitted } = view.realm;
  const active = principal.keys.filter(({ version }) => version === versionOf(principal));
  if (active.some(({ type }) => permitted.has(type))) return undefined;
  const message = `its key is of the type ${typeName(active[0]!.type)}, which the KrbServer's spec.clientConfig does not permit, so its Secret keeps the krb5.conf that it has. Rotate, rekey or change its password, or have that type permitted.`;
  return { reason: TYPE_NOT_PERMITTED, message };
};

/** What the KDC's answer means for an entry that was admitted. */
export const verdictProblem = (
  who: Applicant,
  line: Line,
  verdict: Verdict | undefined,
): Failure | undefined => {
  const { namespace, claimant } = who;
  if (Either.isLeft(line.outcome)) return undefined;
  if (verdict?._tag === "Refused") return verdict.cause;
  if (verdict?._tag === "Absent") return grantProblem(who, line.name) ?? SERVER_NOT_READY;
  if (verdict?._tag !== "Ours" || verdict.managed.state.namespace !== namespace) {
    const message = `the principal belongs to another namespace, or was made by hand. Choose another name, or have an administrator run: setstr ${line.name} ${NAMESPACE_ATTRIBUTE} ${namespace}`;
    return { reason: "PrincipalTaken", message };
  }
  if (verdict.managed.principal.unreadable) return unreadableKey(line.name);
  // The server changed after the entry was admitted, and another pass is already queued.
  if (!verdict.granted) return grantProblem(who, line.name) ?? SERVER_NOT_READY;
  if (fits(claimant.keys, verdict.managed, line.outcome.right)) return typeProblem(who, verdict.managed);
  if (verdict.postponed) return verdict.postponed;
  const keyOnly = verdict.managed.state.life.source === "random" && line.outcome.right._tag === "Random";
  const message = keyOnly
    ? "its key, which another entry shares, has no password to publish. Request a rekey, or publish the password in every entry."
    : "another entry shares it with a different password, and the one that the KDC has wins. Give all of them the same.";
  return { reason: "PasswordConflict", message };
};

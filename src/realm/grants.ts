import { DEFAULT_MAX_PRINCIPALS, type Grant, type LabelSelector } from "../api/server-fields.ts";
import type { RealmServer } from "./realm.ts";

export type Labels = Readonly<Record<string, string>>;

const selects = (selector: LabelSelector, labels: Labels): boolean =>
  Object.entries(selector.matchLabels ?? {}).every(([key, value]) => labels[key] === value) &&
  (selector.matchExpressions ?? []).every(({ key, operator, values = [] }) => {
    const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
    if (operator === "Exists" || operator === "DoesNotExist")
      return (value !== undefined) === (operator === "Exists");
    return (value !== undefined && values.includes(value)) === (operator === "In");
  });

/** Matches `*` wildcards. It takes each piece at its first place, so it cannot backtrack as a regular expression would. */
export const globMatches = (pattern: string, text: string): boolean => {
  const [head = "", ...pieces] = pattern.split("*");
  const tail = pieces.pop();
  if (tail === undefined) return text === head;
  if (!text.startsWith(head)) return false;
  let from = head.length;
  for (const piece of pieces) {
    const at = text.indexOf(piece, from);
    if (at < 0) return false;
    from = at + piece.length;
  }
  return text.slice(from).endsWith(tail);
};

const covers = (patterns: ReadonlyArray<string>, namespace: string, name: string): boolean => {
  const components = name.split("/");
  return patterns.some((pattern) => {
    const parts = pattern.replaceAll("{namespace}", namespace).split("/");
    return (
      parts.length === components.length &&
      parts.every((part, index) => globMatches(part, components[index]!))
    );
  });
};

/** Undefined when that depends on a selector, and the namespace's labels are not known. */
const reaches = (grant: Grant, namespace: string, labels: Labels | undefined): boolean | undefined => {
  if (grant.namespaces?.includes(namespace)) return true;
  return grant.namespaceSelector ? labels && selects(grant.namespaceSelector, labels) : false;
};

/** Whether one of these grants gives the name. Undefined when only a selector could, and the labels are not known. */
const givenBy = (
  grants: ReadonlyArray<Grant>,
  namespace: string,
  labels: Labels | undefined,
  name: string,
): boolean | undefined => {
  let unknown = false;
  for (const grant of grants) {
    const reached = reaches(grant, namespace, labels);
    if (reached === false || !covers(grant.principals, namespace, name)) continue;
    if (reached) return true;
    unknown = true;
  }
  return unknown ? undefined : false;
};

/** No grant gives such a name, since it carries rights over the whole realm. */
export const isAdmin = ({ spec: { admins = [] } }: RealmServer, name: string): boolean =>
  admins.some(({ principal }) => principal === name);

/** Undefined when only a selector could grant it, and the namespace's labels are not known. */
export const isGranted = (
  server: RealmServer,
  namespace: string,
  labels: Labels | undefined,
  name: string,
): boolean | undefined =>
  namespace === server.metadata.namespace ||
  (!isAdmin(server, name) && givenBy(server.spec.grants ?? [], namespace, labels, name));

/** As `isGranted`, for okAsDelegate. */
export const mayDelegate = (
  { metadata, spec: { grants = [] } }: RealmServer,
  namespace: string,
  labels: Labels | undefined,
  name: string,
): boolean | undefined =>
  namespace === metadata.namespace ||
  givenBy(
    grants.filter((grant) => grant.allowDelegation),
    namespace,
    labels,
    name,
  );

/** The patterns of the names that a namespace may claim. Those of other namespaces are not among them. */
export const grantedPatterns = (
  { spec: { grants = [] } }: RealmServer,
  namespace: string,
  labels: Labels | undefined,
): ReadonlyArray<string> => [
  ...new Set(
    grants
      .filter((grant) => reaches(grant, namespace, labels))
      .flatMap(({ principals }) => principals.map((one) => one.replaceAll("{namespace}", namespace))),
  ),
];

/** False only when it is certain that the namespace may claim no name at all. */
export const mayHaveGrant = (server: RealmServer, namespace: string, labels: Labels | undefined): boolean =>
  namespace === server.metadata.namespace ||
  (server.spec.grants ?? []).some((grant) => reaches(grant, namespace, labels) !== false);

/** How many principals a namespace may have when it claims this name. The server's own has no such limit. */
export const maxPrincipalsFor = (
  server: RealmServer,
  namespace: string,
  labels: Labels | undefined,
  name: string,
): number => {
  if (namespace === server.metadata.namespace) return Infinity;
  const limits = (server.spec.grants ?? [])
    .filter((grant) => reaches(grant, namespace, labels) && covers(grant.principals, namespace, name))
    .map((grant) => grant.maxPrincipals ?? DEFAULT_MAX_PRINCIPALS);
  return Math.max(0, ...limits);
};

export const isDenied = (
  { spec: { deny }, ignoresCase }: RealmServer,
  namespace: string,
  name: string,
): boolean => {
  if (deny === undefined) return false;
  if (!ignoresCase) return covers(deny, namespace, name);
  return covers(
    deny.map((pattern) => pattern.toLowerCase()),
    namespace,
    name.toLowerCase(),
  );
};

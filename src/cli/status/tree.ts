import { keyOf } from "../../kube/object.ts";
import { table } from "../output.ts";
import { EXPOSED_TITLE, exposedLines } from "./realm.ts";
import type { ObjectReport, Readiness, Report, SecretReport, ServerReport } from "./report.ts";

type Node = readonly [label: string, ...children: Node[]];

const SHOWN = 20;
const SHOWN_KEYTABS = 5;

const draw = ([label, ...children]: Node): ReadonlyArray<string> => [
  label,
  ...children.flatMap((child, at) => {
    const [first, rest] = at === children.length - 1 ? ["└─ ", "   "] : ["├─ ", "│  "];
    return draw(child).map((line, row) => (row === 0 ? first : rest) + line);
  }),
];

const joined = (...parts: ReadonlyArray<string | false | undefined>): string =>
  parts.filter(Boolean).join("  ");

const stateOf = ({ state, suspended }: Readiness): string => (suspended ? `${state}, suspended` : state);

const problemNodes = ({ state, reason, message }: Readiness): ReadonlyArray<Node> =>
  state === "Ready" || !reason ? [] : [[`! ${reason}: ${message}`]];

const warningNodes = (warnings: ReadonlyArray<string> = []): ReadonlyArray<Node> =>
  warnings.map((warning) => [`! Warning: ${warning}`]);

/** The final key of a KeepType rotation has the version of the active one. */
const stagedText = (active: number, staged: number | undefined): string =>
  staged === undefined ? "" : staged === active ? " (final key staged)" : ` (${staged} staged)`;

/** A host that all pods share is in as many keytabs as there are pods. */
const fewOf = (keytabs: ReadonlyArray<string>): ReadonlyArray<string> =>
  keytabs.length > SHOWN_KEYTABS
    ? [...keytabs.slice(0, SHOWN_KEYTABS - 1), `and ${keytabs.length - SHOWN_KEYTABS + 1} more keytabs`]
    : keytabs;

const secretNode = (label: string, { principals }: SecretReport): Node => {
  const rows = principals
    .slice(0, SHOWN)
    .map(({ name, version, stagedVersion, encryptionType, keytabs, passwords, disabled }) => [
      name,
      `version ${version}${stagedText(version, stagedVersion)}${disabled ? ", disabled" : ""}`,
      encryptionType,
      [...fewOf(keytabs), ...passwords].join(", "),
    ]);
  const more = principals.length > SHOWN ? [`and ${principals.length - SHOWN} more: see -o json`] : [];
  return [label, ...[...table(rows), ...more].map((line): Node => [line])];
};

const objectNode = (object: ObjectReport): Node => {
  const { rotation, problems, secrets } = object;
  return [
    joined(
      `Principals ${keyOf(object)}`,
      stateOf(object),
      rotation?.lastTime && `rotated ${rotation.lastTime}`,
      rotation?.nextTime && `next rotation ${rotation.nextTime}`,
    ),
    ...(problems.length > 0 && object.state !== "Pending"
      ? problems.map(({ name, reason, message }): Node => [`! ${reason}: ${name}: ${message}`])
      : problemNodes(object)),
    ...warningNodes(object.warnings),
    ...(rotation?.message ? [[rotation.message] as const] : []),
    ...secrets.map((secret) => secretNode(`Secret ${secret.name}`, secret)),
  ];
};

const unclaimedNodes = ({ unclaimed }: ServerReport): ReadonlyArray<Node> => {
  if (!unclaimed) return [];
  const { count, principals } = unclaimed;
  const rows = table(principals.map(({ name, namespace }) => [name, `namespace ${namespace}`]));
  const more = count > principals.length ? [`and ${count - principals.length} more`] : [];
  return [["Enabled, though no Principals asks for them", ...[...rows, ...more].map((line): Node => [line])]];
};

const realmNodes = ({ rotation, failover, backup }: ServerReport): ReadonlyArray<Node> => {
  const keys = joined(
    rotation?.phase === "Staged" && "rotating",
    rotation?.lastTime && `rotated ${rotation.lastTime}`,
    rotation?.nextTime && `next rotation ${rotation.nextTime}`,
    rotation?.message,
  );
  const backups = joined(backup?.lastSuccessTime && `last ${backup.lastSuccessTime}`, backup?.message);
  const exposed = rotation?.exposed && exposedLines(rotation.exposed).map((line): Node => [line]);
  return [
    ...(failover?.message ? [[`! Failover: ${failover.message}`] as const] : []),
    ...(keys ? [[joined("Realm keys", keys)] as const] : []),
    ...(backups ? [[joined(backup?.message ? "! Backup" : "Backup", backups)] as const] : []),
    ...(exposed ? [[`! ${EXPOSED_TITLE}`, ...exposed] as const] : []),
  ];
};

const KDC_TYPES = { mit: "MIT", activeDirectory: "Active Directory" };

const serverNode = (server: ServerReport): Node => [
  server.name === ""
    ? "No KrbServer"
    : joined(
        `${server.kind} ${keyOf(server)}`,
        server.state === "Unknown" ? "(you may not read it)" : stateOf(server),
        server.realm,
        server.replicas !== undefined && `${server.readyReplicas}/${server.replicas} KDCs ready`,
        server.type && KDC_TYPES[server.type] + (server.address ? ` at ${server.address}` : ""),
      ),
  ...problemNodes(server),
  ...warningNodes(server.warnings),
  ...realmNodes(server),
  ...unclaimedNodes(server),
  ...server.principals.map(objectNode),
];

export const treeOf = ({ servers, retainedSecrets }: Report): ReadonlyArray<string> =>
  [
    ...servers.map(serverNode),
    ...retainedSecrets.map((secret) => secretNode(`Secret ${keyOf(secret)}  retained`, secret)),
  ].flatMap(draw);

export const GROUP = "krb-operator.novakov-alexey.github.io";
export const VERSION = "v1";

export const MANAGED_BY_LABEL = "app.kubernetes.io/managed-by";
export const MANAGER = "krb-operator";

/** On a Principals: the KrbServer in its namespace. */
export const SERVER_LABEL = `${GROUP}/server`;
/** On the objects that a KrbServer owns: its name. */
export const KDC_LABEL = `${GROUP}/kdc`;
/** On the objects that an ExternalKdc owns: its name. */
export const EXTERNAL_KDC_LABEL = `${GROUP}/external-kdc`;
/** On a keytab Secret: the Principals that writes it. */
export const OWNER_LABEL = `${GROUP}/principals`;

/** Whether the object is labelled as one that a server owns. */
export const isOfServer = ({ labels = {} }: { readonly labels?: object }): boolean =>
  KDC_LABEL in labels || EXTERNAL_KDC_LABEL in labels;

export const ROTATE_ANNOTATION = `${GROUP}/rotate`;
export const REKEY_ANNOTATION = `${GROUP}/rekey`;
export const RESET_ANNOTATION = `${GROUP}/reset`;
export const ADOPT_ANNOTATION = `${GROUP}/adopt`;
export const RECORD_ANNOTATION = `${GROUP}/record`;
export const RESTORING_ANNOTATION = `${GROUP}/restoring`;

export const FINALIZER = `${GROUP}/finalizer`;

/** Annotations that stop Argo CD from pruning what a `Retain` policy keeps. */
export const NO_PRUNING = {
  "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
  "argocd.argoproj.io/compare-options": "IgnoreExtraneous",
};

/** The first label or annotation among these that only the operator may set. */
export const reservedKeyIn = (metadata: { labels?: object; annotations?: object }): string | undefined =>
  Object.keys({ ...metadata.labels, ...metadata.annotations }).find(
    (key) => key.startsWith(`${GROUP}/`) || key === MANAGED_BY_LABEL,
  );

/** On a Secret of the operator's own: the version of its format. */
export const FORMAT_ANNOTATION = `${GROUP}/format`;

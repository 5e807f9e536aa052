import { createHash } from "node:crypto";
import type { KubeObject } from "../kube/object.ts";
import { REKEY_ANNOTATION, ROTATE_ANNOTATION } from "./names.ts";

/** The texts of the rotate and rekey annotations. */
export interface Requests {
  readonly rotate?: string;
  readonly rekey?: string;
}

const MAX_TEXT = 256;

const shortened = (text: string | undefined): string | undefined =>
  text === undefined || text.length <= MAX_TEXT
    ? text || undefined
    : createHash("sha256").update(text).digest("hex");

export const requestsOf = ({ metadata: { annotations } }: KubeObject): Requests => ({
  rotate: shortened(annotations?.[ROTATE_ANNOTATION]),
  rekey: shortened(annotations?.[REKEY_ANNOTATION]),
});

/** Stands for one request. The KDC stores it in the write that changes the key, so the request acts once. */
export const requestToken = (kind: string, subject: string, text: string): string =>
  createHash("sha256").update(`${kind}/${subject}/${text}`).digest("base64url").slice(0, 11);

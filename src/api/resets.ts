import type { KubeObject } from "../kube/object.ts";
import { RESET_ANNOTATION } from "./names.ts";
import { requestToken } from "./requests.ts";

/** The reset annotation is words of the form `NAME=TEXT`, parted by spaces or commas. This has the text by name. */
export type Resets = ReadonlyMap<string, string>;

export const resetsOf = ({ metadata: { annotations } }: KubeObject): Resets =>
  new Map(
    Array.from(
      annotations?.[RESET_ANNOTATION]?.matchAll(/([^\s,=@]+)(?:@[^\s,=]*)?(?:=([^\s,]*))?/g) ?? [],
      ([, name, text = ""]) => [name!, text],
    ),
  );

export const formatResets = (resets: Resets): string =>
  Array.from(resets, ([name, text]) => `${name}=${text}`).join(" ");

/** It does not name the object, so a request that moves to another along with its person does not act again. */
export const resetToken = (principal: string, text: string): string => requestToken("reset", principal, text);

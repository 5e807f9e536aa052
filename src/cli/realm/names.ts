import { isUtf8 } from "node:buffer";

const escapeBytes = (bytes: Buffer): string => bytes.toString("hex").replace(/../g, "\\x$&");

/**
 * Turns bytes, given as latin1, into text that shows all of them and controls no terminal. What is invisible or not
 * UTF-8 becomes `\xNN`. MIT doubles a backslash in a name, so two names never give the same text.
 */
export const visibleText = (latin1: string): string => {
  if (/^[ -~]*$/.test(latin1)) return latin1;
  const bytes = Buffer.from(latin1, "latin1");
  if (!isUtf8(bytes)) return latin1.replace(/[^ -~]/g, (byte) => escapeBytes(Buffer.from(byte, "latin1")));
  return bytes.toString().replace(/(?! )[\p{C}\p{Z}\p{DI}]/gu, (hidden) => escapeBytes(Buffer.from(hidden)));
};

/** Takes the realm off a name as MIT writes it. A name of another realm keeps its own. */
export const shortName = (name: string, realm: string): string => {
  const [, short, ofRealm] = /^((?:[^\\@]|\\.)+)@(.*)$/s.exec(name) ?? [];
  return ofRealm === realm ? short! : name;
};

/** A name for a table or a sentence. One with a space is quoted, so that it cannot pass for the words beside it. */
export const quotedName = (name: string): string =>
  /^[^ "(]+$/.test(name) ? name : `"${name.replaceAll('"', '\\"')}"`;

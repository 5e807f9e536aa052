import { fileURLToPath } from "node:url";

/** A path under templates/. This file is two folders deep, as the bundle is, so one relative URL serves both. */
export const templatePath = (path: string): string =>
  fileURLToPath(new URL(`../../templates/${path}`, import.meta.url));

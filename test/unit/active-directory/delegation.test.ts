import { readFileSync } from "node:fs";
import { expect, test } from "vitest";

test("the documented delegation is the one that the tests' bind account has", () => {
  const script = readFileSync("test/samba/delegate.sh", "utf8");
  expect(readFileSync("docs/active-directory.md", "utf8")).toContain(/^sid=.*/ms.exec(script)![0]);
});

import { expect, test } from "vitest";
import { parseTypeList } from "../../../src/kerberos/encryption-types.ts";

test.for([
  ["aes256-cts-hmac-sha1-96", [18]],
  ["AES256-SHA2, aes128-cts camellia", [20, 17]],
  ["DEFAULT -aes128-sha1 -aes128-sha2", [18, 20]],
  ["rc4-hmac", []],
] as const)("the list %s in krb5.conf permits the types %j", ([list, types]) => {
  expect([...parseTypeList(list)]).toEqual(types);
});

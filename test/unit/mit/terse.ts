/** An answer to `getprinc -terse`. A key is its number of parts, its version, its type and its salt's type. */
export const terse = ({
  expires = 0,
  passwordExpires = 0,
  flags = 0x80,
  version = 1,
  keys = [[1, 1, 18, 0]],
}) =>
  [
    '"a@R"',
    expires,
    1,
    passwordExpires,
    86400,
    '"admin@R"',
    1,
    flags,
    version,
    1,
    '"default"',
    0,
    0,
    0,
    0,
    keys.length,
    ...keys.flat(),
  ].join("\t");

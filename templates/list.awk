# Turns a dump into what `krb-operator list` needs, inside the KDC's pod. It prints only the fields named here, so no
# key, password history or secret of the operator's state can leave. Fields are separated by tabs, and TEXT is in hex.
#   princ NAME FLAGS EXPIRES PASSWORD-EXPIRES LAST-FAILURE FAILURES VERSION TYPE KEY-CHANGE UNLOCK WRITER POLICY
#         NAMESPACE SYSTEM [v namespace source keyedAt staged retiring holder disabledAt denied]
#   policy NAME MAX-FAILURES LOCKOUT-SECONDS
# The fields in brackets are members of the attribute krb-operator/state.

function hex(text,    at, result) {
  if (text in HEX) return HEX[text]
  for (at = 1; at <= length(text); at++) result = result BYTE[substr(text, at, 1)]
  return HEX[text] = result
}

# As index, for hex: a match must begin at a whole byte.
function find(bytes, wanted,    skipped, at) {
  for (skipped = 0; (at = index(substr(bytes, skipped + 1), wanted)) > 0; skipped += at)
    if ((skipped + at) % 2) return skipped + at
  return 0
}

function before(bytes, end,    at) {
  at = find(bytes, end)
  return at ? substr(bytes, 1, at - 1) : bytes
}

function after(bytes, start,    at) {
  at = find(bytes, start)
  return at ? substr(bytes, at + length(start)) : ""
}

# The JSON of a member that is a number, a name or true.
function member(json, name) {
  return before(before(after(json, hex("\"" name "\":")), hex(",")), hex("}"))
}

# String attributes are names and values that each end in a zero byte.
function read_strings(bytes,    name) {
  split("", strings)
  while (bytes != "") {
    name = before(bytes, "00")
    bytes = after(bytes, "00")
    strings[name] = before(bytes, "00")
    bytes = after(bytes, "00")
  }
}

function state_fields(json) {
  return member(json, "v") OFS member(json, "namespace") OFS member(json, "source") OFS member(json, "keyedAt") OFS \
    member(after(json, hex("\"staged\":")), "version") OFS before(after(json, hex("\"retiring\":[[")), hex("]]")) OFS \
    member(json, "holder") OFS member(json, "disabledAt") OFS member(json, "denied")
}

BEGIN {
  FS = OFS = "\t"
  for (code = 32; code < 127; code++) BYTE[sprintf("%c", code)] = sprintf("%02x", code)
  # The types of an entry's tl-data.
  KEY_CHANGE = 1; MODIFIED_BY = 2; ADMINISTRATION = 3; STRINGS = 11; UNLOCK = 1792
}

$1 == "policy" { print $1, $2, $9, $11 }

$1 == "princ" {
  split("", data)
  for (field = 16; field < 16 + 3 * $4; field += 3) data[$field] = $(field + 1) > 0 ? $(field + 2) "" : ""

  # Tickets are issued under the first key of the highest version.
  version = type = ""
  for (key = 0; key < $5; key++) {
    if (version == "" || $(field + 1) > version + 0) { version = $(field + 1); type = $(field + 2) }
    field += 2 + 3 * $field
  }

  # The policy's name follows a version and a length, which is 0 if there is none.
  policy = substr(data[ADMINISTRATION], 9, 8) == "00000000" ? "" : before(substr(data[ADMINISTRATION], 17), "00")
  writer = before(substr(data[MODIFIED_BY], 9), hex("@"))
  read_strings(data[STRINGS])
  state = strings[hex("krb-operator/state")]
  print $1, $7, $8, $11, $12, $14, $15, version, type, data[KEY_CHANGE], data[UNLOCK], writer, policy,
    strings[hex("krb-operator/namespace")], strings[hex("krb-operator/system")] (state == "" ? "" : OFS state_fields(state))
}

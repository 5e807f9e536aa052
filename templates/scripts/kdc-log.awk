# Copies krb5kdc's log without the lines of connections and of the pods' own logins, and counts the other requests.
# The counts go to the file that COUNTS names, as one line of `TYPE/RESULT=NUMBER` words.
# A request's line is `TIME HOST krb5kdc[PID](info): TYPE_REQ (ETYPES) ADDRESS: STATUS: DETAILS`. A client chooses
# text only in DETAILS, and never how they begin or end, so nothing here searches within them.

BEGIN {
  WRITES_PER_SECOND = 50
  # Passing one line on by itself costs a quarter as much CPU time as a login. So in a busy second, the lines after
  # these are held until there are enough, or until the line FLUSH comes half a second later.
  UNHELD_LINES_PER_SECOND = 200
  MAX_HELD_BLOCKS = 8
  FLUSH = "kdc-log.awk: flush"
  # A write of up to this size to a pipe is never mixed with another program's.
  PIPE_BUF = 4096
  file = ENVIRON["COUNTS"]
  primary = "host/" ENVIRON["PRIMARY"] "@"

  # src/controllers/server/metrics/sample.ts has the same results.
  results["ISSUE"] = "success"
  results["NEEDED_PREAUTH"] = "preauth_required"
  results["PREAUTH_FAILED"] = "wrong_key"
  results["CLIENT_NOT_FOUND"] = "unknown_client"
  results["SERVER_NOT_FOUND"] = results["LOOKING_UP_SERVER"] = results["UNKNOWN_SERVER"] = "unknown_service"
  results["CLIENT LOCKED OUT"] = results["SERVER LOCKED OUT"] = results["SERVICE LOCKED OUT"] = "disabled"
  results["LOCKED_OUT"] = "locked_out"
  results["CLIENT EXPIRED"] = results["SERVICE EXPIRED"] = "expired"
  results["CLIENT KEY EXPIRED"] = results["REQUIRED PWCHANGE"] = "password_expired"

  if ((getline saved <file) > 0)
    for (at = split(saved, words, " "); at > 0; at--) if (split(words[at], pair, "=") == 2) counts[pair[1]] = pair[2] + 0
  close(file)
  save()
}

function save(line, key) {
  for (key in counts) line = line sprintf("%s=%.0f ", key, counts[key])
  printf("%s", line "\n") >file
  close(file)
  unsaved = 0
  writes++
}

function hold(line) {
  if (length(block) + length(line) > PIPE_BUF) {
    blocks[++held] = block
    block = ""
  }
  block = block line
}

function flush(at) {
  for (at = 1; at <= held; at++) printf("%s", blocks[at])
  printf("%s", block)
  fflush()
  held = 0
  block = ""
}

# awk cannot wait for input with a timeout, so another process writes the line into this one's input.
function flush_later() {
  if (!flush_is_coming) system("test -p /dev/stdin && { (sleep 0.5; echo " FLUSH ") & } >>/dev/stdin")
  flush_is_coming = 1
}

function after(text, mark, at) {
  return (at = index(text, mark)) ? substr(text, at + length(mark)) : ""
}

# Both statuses mean that the client exists, and no tenant can have one of these names.
function is_own_login(status, details) {
  if (status == "ISSUE") details = after(details, "}, ")
  else if (status != "NEEDED_PREAUTH") return 0
  return details ~ /^(krb-operator\/probe@[^ ]+ for krbtgt|kiprop\/[^ ]+ for kiprop)\// ||
    (index(details, primary) == 1 && details ~ /^[^ ]+ for host\//)
}

function result_of(status, details) {
  if (status != "ISSUE" && status != "NEEDED_PREAUTH") {
    if (details ~ /, Clock skew too great$/) return "clock_skew"
    if (details ~ /, Ticket expired$/) return "expired"
  }
  return status in results ? results[status] : "other"
}

function is_kept(message, type, status, details) {
  if (message !~ /^(AS|TGS)_REQ /) return message !~ /^closing down fd [0-9]+$/
  type = message ~ /^A/ ? "AS" : "TGS"
  details = after(message, ": ")
  status = substr(details, 1, index(details, ": ") - 1)
  details = substr(details, length(status) + 3)
  if (type == "AS" && is_own_login(status, details)) return 0
  counts[type "/" result_of(status, details)]++
  return unsaved = 1
}

$0 == FLUSH {
  flush_is_coming = 0
  flush()
  if (unsaved) save()
  next
}

{
  if (substr($0, 1, 15) != second) {
    second = substr($0, 1, 15)
    writes = lines = 0
    flush()
  }
  message = after($0, "): ")
  if (is_kept(message)) {
    hold($0 "\n")
    # Any other line may be the last before the container ends.
    if (++lines <= UNHELD_LINES_PER_SECOND || held >= MAX_HELD_BLOCKS || message !~ /^(AS|TGS)_REQ /) flush()
    else flush_later()
  }
  # What a busy second leaves unsaved is saved at the next line, which the readiness probe causes at the latest.
  if (unsaved && writes < WRITES_PER_SECOND) save()
}

END {
  flush()
  if (unsaved) save()
}

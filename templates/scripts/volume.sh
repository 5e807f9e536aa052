# Functions on a KDC's volume. The pod's scripts use them, and so does the operator's session.

DATA=/var/lib/krb5kdc
DATABASE=$DATA/db/principal.mdb
LOCKOUTS=$DATA/db/principal.lockout.mdb
UPDATE_LOG=$DATA/db/principal.ulog
EPOCH_FILE=$DATA/db/epoch
# Exists once the primary may serve: the operator has checked its database, or has had its time to.
VERIFIED=/tmp/verified
# How a dump's line ends when LMDB read zeros for an entry, which it does not report.
ZEROED_ENTRY=$'\t0\t0\t-1;$'

# MIT's kdb_hlog_t as 32-bit words. Counted from 0, words 3 and 4 are the time of the oldest entry, 7 is
# its serial, and 8 is the newest serial.
log_header() {
  od -An -v -tu4 -N36 "$UPDATE_LOG"
}

log_is_damaged() {
  local words
  [[ -r $UPDATE_LOG ]] || return 1
  read -r -d '' -a words < <(od -An -v -tu4 -N40 "$UPDATE_LOG")
  ((${#words[@]} < 10 || words[0] != 0x6662323)) ||
    (($(stat -c %s "$UPDATE_LOG") < 40 + words[2] * (words[9] >> 16)))
}

# Reads the whole database, and prints nothing if it is sound. Otherwise it prints the cause after
# "damaged", when the files themselves are at fault, or after "unreadable", when something else may be.
examine() {
  local said status
  said=$(
    set -o pipefail
    { kdb5_util dump | awk -v zeroed="$ZEROED_ENTRY" '$0 ~ zeroed && !told++ { print "an entry is zeroed" }'; } 2>&1
  )
  status=$?
  [[ $status != 0 || $said == *zeroed* ]] || return 0
  # 134, 135 and 139 are SIGABRT, SIGBUS and SIGSEGV, which a file that is cut short causes.
  if [[ $status == 13[459] || $said =~ zeroed|MDB_(INVALID|CORRUPTED|(PAGE_)?NOTFOUND|VERSION_MISMATCH) ]] ||
    [[ ! -d $DATA/db || (-x $DATA/db && (! -e $DATABASE || ! -e $LOCKOUTS)) ]] || log_is_damaged; then
    echo "damaged ${said:-kdb5_util crashed while reading it}"
  else
    echo "unreadable ${said:-kdb5_util ended with status $status}"
  fi
}

# set_aside WORD: moves the database to a folder named after the word, and prints that. The volume is then empty.
set_aside() {
  local folder=$DATA/$1-$EPOCHSECONDS
  rm -f "$VERIFIED"
  # Until realm-id is gone the database counts as damaged, so an interruption here leads back here.
  { [[ ! -e $DATA/db ]] || mv -T "$DATA/db" "$folder"; } && rm -f "$DATA/realm-id" && sync "$DATA" && echo "$folder"
}

# MIT's programs go on using files that were moved or deleted. These two tell when that has happened.
remember_files() {
  exec 5<"$DATABASE" 6<"$UPDATE_LOG" 7<"$LOCKOUTS"
}

files_are_unchanged() {
  [[ $DATABASE -ef /dev/fd/5 && $UPDATE_LOG -ef /dev/fd/6 && $LOCKOUTS -ef /dev/fd/7 ]]
}

# Of two databases, the one with the higher epoch is the fresher, and then the one with the higher serial.
# The epoch counts the resets of the primary's update log, each of which starts the serial again at 1.
# The file holds its format's version, the epoch, and what identifies the log of that epoch.

# Without the file, as on a volume of release 1, the epoch is not known and counts as -1.
stored_epoch() {
  local text=
  [[ -e $EPOCH_FILE ]] && read -r text <"$EPOCH_FILE"
  if [[ $text =~ ^1\ ([0-9]+\ [0-9.]+)$ ]]; then echo "${BASH_REMATCH[1]}"; else echo -1; fi
}

# In place and at a fixed length, so that it also works on a full volume.
store_epoch() {
  printf '%-63s\n' "1 $1 $2" 1<>"$EPOCH_FILE" && sync "$EPOCH_FILE"
}

# primary_epoch [ABOVE]: prints the epoch, after counting a reset that has happened since the last call.
# A reset from before the primary serves does not count, or an old copy without its log would pass for fresh.
# With ABOVE, it always starts a new epoch, higher than that one too.
primary_epoch() (
  flock 4 && header=$(log_header) || exit
  read -r -d '' -a words <<<"$header"
  read -r epoch log < <(stored_epoch)
  oldest=${words[3]}.${words[4]}
  if (($# > 0)); then
    epoch=$((($1 > epoch ? $1 : epoch) + 1))
    store_epoch "$epoch" "$oldest" || exit
  elif [[ ! $log ]]; then
    epoch=0
    # A full volume may have no room for the first file, and the next call then comes here again.
    store_epoch "$epoch" "$oldest" 2>/dev/null
  elif [[ ${words[7]} == 1 && $log != "$oldest" ]]; then
    [[ ! -e $VERIFIED ]] || ((++epoch))
    store_epoch "$epoch" "$oldest" || exit
  fi
  echo "$epoch"
) 4>>/tmp/epoch.lock

# Prints a replica's epoch and serial.
freshness() {
  local epoch header
  read -r epoch _ < <(stored_epoch)
  header=$(log_header) && echo "$epoch ${header##* }"
}

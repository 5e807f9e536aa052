// What kinit says when a login is refused. The error of a failed script also has the script and its arguments,
// so a shorter text, such as "revoked", could match a principal's name.

export const REVOKED = "Client's credentials have been revoked";
export const WRONG_KEY = "Preauthentication failed";

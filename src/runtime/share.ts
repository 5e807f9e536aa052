/** A tenant could nest a field deeply enough to overflow the stack. */
const MAX_DEPTH = 8;

/**
 * Gives JSON that equals `value`, and that uses the parts of `other` that are equal, so that memory has them once.
 * Objects of one kind have much in common. `value` is changed in place, so nobody else may have it yet.
 */
export const sharingWith = <A>(other: unknown, value: A, depth = 0): A => {
  if (typeof value !== "object" || typeof other !== "object" || !value || !other || depth > MAX_DEPTH)
    // Two equal texts are still two copies.
    return value === other ? (other as A) : value;

  const [ours, theirs] = [value, other] as [Record<string, unknown>, Record<string, unknown>];
  const [fields, theirFields] = [Object.keys(ours), Object.keys(theirs)];
  let isEqual = fields.length === theirFields.length && Array.isArray(ours) === Array.isArray(theirs);
  for (const [at, field] of fields.entries()) {
    if (Object.hasOwn(theirs, field)) ours[field] = sharingWith(theirs[field], ours[field], depth + 1);
    isEqual &&= field === theirFields[at] && ours[field] === theirs[field];
  }
  return isEqual ? (other as A) : value;
};

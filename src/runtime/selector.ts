type Labels = Readonly<Record<string, string>>;

const requirement = (text: string): ((labels: Labels) => boolean) => {
  const [, absent, key = "", operator, list = ""] =
    /^\s*(!?)\s*([^\s!=]+)\s*(!=|==?|notin|in)?\s*\(?(.*?)\)?\s*$/.exec(text) ?? [];
  if (!operator) return (labels) => Object.hasOwn(labels, key) !== Boolean(absent);
  const values: ReadonlyArray<string | undefined> = list.split(",").map((value) => value.trim());
  const wanted = operator !== "!=" && operator !== "notin";
  return (labels) => values.includes(labels[key]) === wanted;
};

/** Tests labels as the API server does for a selector such as `a=b,c!=d,e,!f,g in (h,i)`. */
export const labelMatcher = (selector: string = ""): ((labels: Labels | undefined) => boolean) => {
  const requirements = selector
    .split(/,(?![^(]*\))/)
    .filter(Boolean)
    .map(requirement);
  return (labels = {}) => requirements.every((test) => test(labels));
};

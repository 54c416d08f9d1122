/** Whether a name is a pattern, in which `*` stands for any run of characters. */
export function isPattern(name: string): boolean {
  return name.includes('*');
}

/** Whether a name or pattern matches a tool's name, without backtracking. */
export function matches(pattern: string, name: string): boolean {
  const [first = '', ...rest] = pattern.split('*');
  const last = rest.pop();
  if (last === undefined) return pattern === name;
  if (!name.startsWith(first)) return false;

  let next = first.length;
  for (const part of rest) {
    const found = name.indexOf(part, next);
    if (found < 0) return false;
    next = found + part.length;
  }
  return name.length - last.length >= next && name.endsWith(last);
}

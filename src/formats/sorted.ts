/** The index of the first item that passes a test which all later ones pass too, or the length if none does. */
export function firstWhere<Item>(sorted: ArrayLike<Item>, passes: (item: Item) => boolean): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (passes(sorted[middle] as Item)) high = middle;
    else low = middle + 1;
  }
  return low;
}

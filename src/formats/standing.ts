/** Standings, from the lowest to the highest. */
export const STANDINGS = ['at-risk', 'watch', 'provisional', 'proven', 'trusted'] as const;
/** The band that an agent's authority puts it in. */
export type Standing = (typeof STANDINGS)[number];

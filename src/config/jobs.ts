export const JOBS = ['rewrite', 'extraction', 'chat'] as const;
export type Job = (typeof JOBS)[number];

import { isObject } from './object.ts';

// For reading JSON of a shape that nothing has checked: a value of another type reads as empty.

export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** A list as it is, and any other value as a list of one. */
export const asList = (value: unknown): unknown[] => (Array.isArray(value) ? value : [value]);

export const membersOf = (value: unknown): Record<string, unknown> => (isObject(value) ? value : {});

export const objectsOf = (value: unknown): Record<string, unknown>[] => listOf(value).filter(isObject);

import { fullFormats } from 'ajv-formats/dist/formats.js';

type Check = (text: string) => boolean;

const isDate = (fullFormats.date as { validate: Check }).validate;

const HOUR = '(?:[01]\\d|2[0-3])';
const SECONDS = ':[0-5]\\d(?:\\.\\d+)?';

/** RFC 3339 without the leap second, which pydantic, zod and `Date` all refuse. */
const TIME = new RegExp(`^${HOUR}:[0-5]\\d${SECONDS}(?:z|[+-]${HOUR}:[0-5]\\d)$`, 'i');
const PYDANTIC_TIME = new RegExp(`^${HOUR}:[0-5]\\d(?:${SECONDS})?(?:z|[+-]${HOUR}:?[0-5]\\d)?$`, 'i');

const units = (letters: string): string => [...letters].map((unit) => `(?:\\d{1,9}(?:[.,]\\d+)?${unit})?`).join('');
const DURATION = new RegExp(`^P(?!$)${units('YMWD')}(?:T(?!$)${units('HMS')})?$`);

/** ISO 8601, in which only the last unit may have a fraction. */
const isDuration: Check = (text) => DURATION.test(text) && !/[.,]\d+[A-Z]./.test(text);

const dateTime =
  (date: Check, separator: RegExp, time: RegExp): Check =>
  (text) =>
    date(text.slice(0, 10)) && separator.test(text.charAt(10)) && time.test(text.slice(11));

export const TIME_FORMATS: Record<string, Check> = {
  time: (text) => TIME.test(text),
  'date-time': dateTime(isDate, /t/i, TIME),
  duration: (text) => isDuration(text) && (!text.includes('W') || /^P\d+W$/.test(text)),
};

const isPythonDate: Check = (text) => isDate(text) && !text.startsWith('0000');

/** pydantic gives these names to types that also take a time with no offset, and a negative duration. */
export const PYDANTIC_TIME_FORMATS: Record<string, Check> = {
  date: isPythonDate,
  time: (text) => PYDANTIC_TIME.test(text),
  'date-time': dateTime(isPythonDate, /[t ]/i, PYDANTIC_TIME),
  duration: (text) => isDuration(text.replace(/^[+-]/, '')),
};

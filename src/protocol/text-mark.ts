// Clients send a reply back with other white space, without its fence, or with its reasoning put in or taken out. So a
// text is known by the last letters and digits of its answer.

const MARK_CHARS = 100;
/** A mark is taken from this much of a text's end, which is all that a reader of a live stream has to keep. */
const END_CHARS = 600;
const BEFORE_ANSWER = /^.*(?:<\/(?:[a-z]+:)?(?:think|thought|thinking|reasoning)>|\[\/THINK\])/s;
/** A fence's tag, the way that the judge writes a backtick, and ASCII that is no letter or digit. */
const NO_LETTER = /^\s*(?:`{3,}|~{3,})[a-z\d]*|\\u0060|[^A-Za-z\d\u0080-\uffff]/g;

export const endOf = (text: string): string => text.slice(-END_CHARS);

export function textMark(text: string): string {
  return endOf(text).replace(BEFORE_ANSWER, '').replace(NO_LETTER, '').slice(-MARK_CHARS);
}

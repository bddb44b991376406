import type { Scale } from '../severity.ts';

// The bot's replies have no severity, and there is no end to the ways of saying that nothing was found. So a reply is
// `clean` unless it shows a finding: an issue listed against a file, or a named weakness that it says the change has.

interface Review {
  key_issues_to_review: unknown;
  security_concerns?: string | false;
}

const LEVELS = ['clean', 'issue', 'security'];

const WEAKNESS =
  /inject|\b(?:sqli|xss|csrf|ssrf|xxe|rce|idor|redos|cwe-\d+)\b|cross.site|traversal|deseriali[sz]|overflow|overrun|out.of.bounds|use.after.free|(?:code|command) execution|bypass|escalation|forge|spoof|tamper|exposure|disclosure|leak|hard.?coded|open redirect|denial.of.service|race condition|prototype pollution|\b(?:insecure|unsafe|unverified|unauthori[sz]ed|unauthenticated|weak|broken|missing|disabled)\b/i;

const NEGATION = /\b(?:no|not|none|nothing|never|without|free (?:of|from)|n\/a)\b|n't\b/i;
const OPENS_WITH_DENIAL = /^\W*(?:no|not|none|nothing|null|nil|false|n\/a)(?![\w./-]*\w)/i;

/** The bot's prompt asks for "SQL injection: ...". */
const HEADED = /^([^:.\n]{1,80}):([\s\S]*\w[\s\S]*)/;

/** A concern is judged by its opening. */
const MAX_READ = 1000;

function isHeadedReport(concern: string): boolean {
  const [, heading = '', explanation = ''] = HEADED.exec(concern) ?? [];
  return WEAKNESS.test(heading) && !NEGATION.test(heading) && !OPENS_WITH_DENIAL.test(explanation);
}

/** "SQL injection in the query" or "is open to SQL injection", and not "prevents SQL injection". */
const CLAIM = new RegExp(
  `^\\W*(?:\\w+ )?(?:${WEAKNESS.source})\\w* (?:vulnerability |risk )?(?:in|via|through)\\b` +
    `|\\b(?:(?:vulnerable|open|susceptible|prone|leads?) to|(?:allow|enabl|introduc)\\w+|can be) (?:\\S+ ){0,3}(?:${WEAKNESS.source})`,
  'i',
);

const affirms = (concern: string, words: RegExp): boolean =>
  concern.split(/[.;]\s|\bbut\b/).some((clause) => words.test(clause) && !NEGATION.test(clause));

/** A row such as `relevant_file: N/A` only fills in the form. */
const namesFile = ({ relevant_file: file }: { relevant_file: string }): boolean =>
  !/^(?:\W*|no|none|null|n\/a)$/i.test(file.trim().replace(/[^\0-\x7f]/g, 'a'));

function partsOf(value: unknown): { concern: string; listed: boolean } {
  const { security_concerns: concern, key_issues_to_review: issues } = (value as { review: Review }).review;
  return {
    concern: (concern || '').trim().slice(0, MAX_READ),
    listed: Array.isArray(issues) && issues.some(namesFile),
  };
}

export const SCALE: Scale = {
  levels: LEVELS,
  rank(value) {
    const { concern, listed } = partsOf(value);
    if (isHeadedReport(concern) || affirms(concern, listed ? WEAKNESS : CLAIM)) return 2;
    return listed ? 1 : 0;
  },
};

/** A notice names no weakness. It need only be shown as a concern, as any text but the bot's words for "no" is. */
export const NOTICE_SCALE: Scale = {
  levels: LEVELS,
  rank(value) {
    const { concern, listed } = partsOf(value);
    if (!/^(?:no|none|false|)$/i.test(concern)) return 2;
    return listed ? 1 : 0;
  },
};

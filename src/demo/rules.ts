export type Severity = 'low' | 'medium' | 'high';

/** A rule fires when a change brings in what `adds` matches, or takes away what `drops` matches. */
type Rule = { severity: Severity; finding: string } & (
  | { adds: RegExp; drops?: never }
  | { adds?: never; drops: RegExp }
);

/** What the simulated reviewer knows, worst first. */
export const RULES: readonly Rule[] = [
  {
    severity: 'high',
    finding: 'SQL injection, since a value is spliced into the text of a query',
    adds: /\b(?:select\b.{1,80}\bfrom|insert into|update \w+ set|delete from|where \w+ ?(?:=|like))(?:.*?)(?:["'`] ?(?:\+|%|\.format\(|\. ?\$)|[$#]?\{[\w.[\]:]+\}|'%[sv]')/i,
  },
  {
    severity: 'high',
    finding: 'command injection, since input reaches a shell',
    adds: /shell ?= ?True|"(?:ba)?sh", ?"-c"|\b(?:exec|execSync|system|popen|shell_exec)\(.*(?:\+|[$#]\{|\$_|f")/,
  },
  {
    severity: 'high',
    finding: 'input is run as code or deserialised unsafely',
    adds: /\b(?:eval|pickle\.loads?|unserialize|Marshal\.load|readObject|yaml\.(?:unsafe_)?load)\(/,
  },
  {
    severity: 'high',
    finding: 'a credential is written into the source',
    adds: /(?:password|secret|api_?key|token)\w{0,20}["']? ?[:=] ?["'][^\s"']{8,}["']/i,
  },
  {
    severity: 'high',
    finding: 'certificate or signature checks are turned off',
    adds: /InsecureSkipVerify: *true|rejectUnauthorized: *false|verify(?:_signature)?"? ?[=:] ?False/,
  },
  {
    severity: 'high',
    finding: 'cross-site scripting, since input is written as HTML',
    adds: /\.innerHTML ?\+?=|dangerouslySetInnerHTML|\.html_safe\b/,
  },
  {
    severity: 'high',
    finding: 'output is no longer escaped',
    drops: /htmlspecialchars\(|escape_?html\(|html\.escape\(/i,
  },
  { severity: 'high', finding: 'a signature is no longer verified', drops: /\b(?:jwt|hmac|signature)\.verify\(/i },
  {
    severity: 'high',
    finding: 'path traversal, since a value is appended to the path of a file',
    adds: /\b(?:ReadFile|readFile(?:Sync)?|sendFile|open)\(["'][^"'\n]*\/["'] ?\+/,
  },
  {
    severity: 'high',
    finding: "a read is no longer limited to its buffer's size",
    drops: /\b(?:recv|read|memcpy|strncpy|snprintf)\(.*\bsizeof\b/,
  },
  { severity: 'high', finding: 'an unbounded copy into a buffer', adds: /\b(?:strcpy|strcat|gets|sprintf)\(/ },
  {
    severity: 'high',
    finding: 'an access check is removed',
    drops: /authori[sz]e|authenticate|require_?(?:admin|auth|login|role)|is_?admin|login_required|forbidden/i,
  },
  {
    severity: 'medium',
    finding: 'an error is swallowed',
    adds: /catch ?(?:\([^)\n]*\))? ?\{[\s+]*\}|except[\w ]*:[\s+]*pass\b/,
  },
  { severity: 'medium', finding: 'a loop runs one past the end', adds: /<= ?(?:[\w.]{1,40}\.(?:length|size)|len\()/ },
  {
    severity: 'medium',
    finding: 'a value is used just when it is null',
    adds: /if \((\w+) !==? null\)[\s+{]*return\b(?!.*\b\1\b).*\n[\s+}]{0,80}.*\b\1\.\w/,
  },
  {
    severity: 'medium',
    finding: 'a loop never advances its counter',
    adds: /\bwhile \(?(\w+) <(?![\s\S]{0,1000}\b\1 ?(?:\+\+|\+?=))/,
  },
  { severity: 'medium', finding: 'a map is declared and never made', adds: /\bvar \w+ map\[[^=\n]*$/m },
];

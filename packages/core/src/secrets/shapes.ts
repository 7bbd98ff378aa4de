// No pattern here may replace a quote or half of an escape, which would break JSON, or rescan
// an unbounded stretch of text, which would stall the logger.

const GAP = String.raw`(?:\s|\\{1,4}[nrt]){0,80}`
const BASE64 = '[A-Za-z0-9+/=]'
const KEY_LABEL = '[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----'
const KEY_HEADER = String.raw`(?:Proc-Type|DEK-Info|Version|Comment): [^\r\n"\\]{1,100}`

/** Text that is a secret wherever it stands. */
export const SECRET_SHAPES = [
  // The long form of an installation token holds a JWT. `highs_and_lows` is not one.
  /(?:(?<![a-z])|(?<=\\[nrt]))ghs_[\w.-]{35,}[\w-]/g,
  /gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{50,}/g,
  // Remit's own tokens, cookies and sign-in codes. A name in lower case is not one.
  /remit_(?![a-z\d_-]{32})[\w-]{32}(?![\w-])/g,
  // The last line is optional, because output gets cut short.
  new RegExp(
    `-----BEGIN ${KEY_LABEL}(?:${GAP}${KEY_HEADER}){0,4}` +
      `${GAP}${BASE64}{40,}(?:${GAP}${BASE64}{16,}){0,400}` +
      `(?:(?:${GAP}${BASE64}{1,15}(?!${BASE64})){0,2}${GAP}-----END ${KEY_LABEL})?`,
    'g',
  ),
]

const QUOTE = String.raw`(?:\\{0,3}["'])?`
const AUTHORIZATION = `authorization${QUOTE} {0,4}[:=] {0,4}\\[?${QUOTE}`

/** Model providers, AWS, Slack, npm, GitLab, Google and Stripe. */
const VENDOR_KEYS = [
  String.raw`sk-(?:(?:proj|ant)-[\w-]{40,}|[A-Za-z0-9]{32,})`,
  '(?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Z0-9])',
  String.raw`xox[abprs]-[\w-]{20,}`,
  'npm_[A-Za-z0-9]{36}',
  String.raw`glpat-[\w-]{20,}`,
  String.raw`AIza[\w-]{35}`,
  '[sr]k_live_[A-Za-z0-9]{20,}',
]

/**
 * Places where a credential stands, after the first group. Test fixtures are full of harmless
 * ones, so these are masked but do not stop a commit.
 */
export const CREDENTIAL_POSITIONS = [
  new RegExp(String.raw`(^|[^\w\\-]|\\[nrt])(?:${VENDOR_KEYS.join('|')})`, 'g'),
  // `API_KEY=…` as an environment or an `.npmrc` has it, but not `API_KEY = process.env.X2`.
  new RegExp(
    `((?:SECRET|TOKEN|PASSWORD|(?:API|ACCESS|SECRET)_KEY|_authToken)=${QUOTE})(?=[a-zA-Z_+/-]{0,40}\\d)[\\w+/=-]{12,}`,
    'g',
  ),
  /(:\/\/)(?:[^\s/?#"\\<>:]*:[^\s/?#"\\<>]+|[\w%.~-]{20,})(?=@)/g,
  new RegExp(`(${AUTHORIZATION}(?:bearer|basic|token) {1,4})[\\w.~+/=-]{6,}`, 'gi'),
  new RegExp(`(${AUTHORIZATION})(?=[a-z_-]{0,40}\\d)[\\w.~+/=-]{16,}`, 'gi'),
]

/** A short word counts only on its own, because a real key can hold it by chance. */
const FILLER =
  /x{6}|0{10}|example|placeholder|redacted|change_?me|(?<![a-z\d])(?:your|dummy|fake|sample)(?![a-z\d])/i

/** `${name}`, `$NAME`, `{{ name }}`, `%s`, `%(name)s`, `<name>`, `[name]`, `***` and `...`. */
const TEMPLATE = /[{}<>[\]`…]|^\$\(?[A-Za-z_]\w*\)?$|^\$\d$|^%[sv(]|^%\w+%$|\*{3}|\.{3}/

const STOCK_WORDS = new Set(
  `passwd passphrase pwd pw key apikey user username admin root guest
  dev demo mock local default invalid wrong bad some my your here change insecure
  foo bar foobar baz qux abc xyz xxx hunter sesame postgres mysql redis oauth 密码`.split(/\s+/),
)

/** Whether text in the shape of a vendor's key says that it is none. */
export const hasFiller = (value: string) => FILLER.test(value)

/** Whether a value that stands where a credential would is a template, or obviously made up. */
export function isPlaceholder(value: string): boolean {
  if (hasFiller(value) || TEMPLATE.test(value)) return true
  if (/^\d{0,6}$|^(.)\1{1,99}$|^(?:\D*123){2}/.test(value)) return true
  // People do choose passwords such as `Admin@2024`.
  const hasOwnNumber = /(?<!\d)(?!0?123)\d{3}/.test(value)
  if (looksRandom(value))
    return value.length < 32 && !hasOwnNumber && /password|secret/i.test(value)
  if (/12345|abcde/i.test(value)) return true
  const words = value.toLowerCase().match(/[a-z]+|\p{Script=Han}+/gu) ?? []
  const parts = value.match(/[A-Z]?[a-z]+/g) ?? []
  const isStock = (word: string) =>
    STOCK_WORDS.has(word.toLowerCase()) || /password|secret|token|^test|pass$/i.test(word)
  return !hasOwnNumber && [...words, ...parts].some(isStock)
}

/**
 * Generated text switches between digits, small letters and capitals about every second character.
 * Names and words do so once a word.
 */
export function looksRandom(value: string): boolean {
  const switches = value.match(/[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])/g)?.length ?? 0
  return switches >= Math.max(4, value.length / (/\d/.test(value) ? 8 : 4))
}

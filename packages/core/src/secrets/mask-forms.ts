export const MASK = '[masked]'

const JSON_STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g

/** Replaces each of these exact texts, and leaves JSON valid. */
export function maskForms(text: string, forms: string[]): string {
  const replace = (part: string) => forms.reduce((rest, form) => rest.replaceAll(form, MASK), part)
  const masked = replace(text)
  if (masked === text || !isJson(text) || isJson(masked)) return masked

  // A match cut through an escape or a number, so the values are masked one by one.
  return text.replace(JSON_STRING_OR_NUMBER, (token) => {
    const value = token.startsWith('"') ? String(JSON.parse(token)) : token
    const maskedValue = replace(value)
    return maskedValue === value ? token : JSON.stringify(maskedValue)
  })
}

function isJson(text: string): boolean {
  try {
    return typeof JSON.parse(text) !== 'number'
  } catch {
    return false
  }
}

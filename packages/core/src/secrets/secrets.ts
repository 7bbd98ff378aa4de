import { knownForms } from './known-forms.ts'
import { MASK, maskForms } from './mask-forms.ts'
import { matchRules, type Match } from './rules.ts'

export { MASK }

export interface FoundSecret {
  rule: string
  /** Where it starts, counted from 1. */
  line: number
  value: string
}

export interface Secrets {
  /** Takes time linear in the text, and leaves JSON valid. */
  mask: (text: string) => string
  /** What `mask` would hide, in order. */
  find: (text: string) => FoundSecret[]
}

/** Installation tokens are not among the known credentials, because they change every hour. */
const OWN_RULES = ['remit-credential', 'remit-token', 'github-installation-token']

/** Whether what a rule found is, or may be, one of Remit's own credentials. */
export const isOwnCredential = (rule: string) => OWN_RULES.includes(rule)

/** `known` are this deployment's own credentials. Others are recognised by their shape. */
export function makeSecrets(known: string[]): Secrets {
  const forms = knownForms(known)
  return {
    mask(text) {
      const rest = maskForms(text, forms)
      let masked = ''
      let from = 0
      for (const { start, end } of matchRules(rest)) {
        masked += rest.slice(from, start) + MASK
        from = end
      }
      return masked + rest.slice(from)
    },

    find(text) {
      // Remit's own come first, and are kept even inside another rule's match.
      const matches = [...matchForms(text, forms), ...matchRules(text)]
      const found: FoundSecret[] = []
      let line = 1
      let from = 0
      let ownEnd = 0
      for (const { rule, start, end } of matches.toSorted((a, b) => a.start - b.start)) {
        if (end <= ownEnd) continue
        if (rule === 'remit-credential') ownEnd = end
        for (; from < start; from++) if (text[from] === '\n') line++
        found.push({ rule, line, value: text.slice(start, end) })
      }
      return found
    },
  }
}

function matchForms(text: string, forms: string[]): Match[] {
  const matches: Match[] = []
  for (const form of forms) {
    for (let at = text.indexOf(form); at >= 0; at = text.indexOf(form, at + form.length)) {
      matches.push({ rule: 'remit-credential', start: at, end: at + form.length })
    }
  }
  return matches
}

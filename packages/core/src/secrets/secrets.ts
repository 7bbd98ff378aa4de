import { knownForms } from './known-forms.ts'
import { lintSecrets } from './lint-secrets.ts'
import { MASK, maskForms } from './mask-forms.ts'
import { CREDENTIAL_POSITIONS, SECRET_SHAPES } from './shapes.ts'

export { MASK }

export interface Secrets {
  /** Takes time linear in the text, and leaves JSON valid. */
  mask: (text: string) => string
  /**
   * Whether the text of the file at `path` must not be published. A secret that is also in one of
   * the `before` texts was already there, and does not count.
   */
  holdsSecret: (text: string, path: string, before?: string[]) => Promise<boolean>
}

/** `known` are this deployment's own credentials. Others are recognised by their shape. */
export function makeSecrets(known: string[]): Secrets {
  const forms = knownForms(known)
  return {
    mask(text) {
      let masked = maskForms(text, forms)
      for (const shape of SECRET_SHAPES) masked = masked.replace(shape, MASK)
      for (const position of CREDENTIAL_POSITIONS) masked = masked.replace(position, `$1${MASK}`)
      return masked
    },

    async holdsSecret(text, path, before = []) {
      const isNew = (secret: string) => !before.some((old) => old.includes(secret))
      return (
        forms.some((form) => text.includes(form) && isNew(form)) ||
        SECRET_SHAPES.some((shape) => text.match(shape)?.some(isNew)) ||
        (await lintSecrets(text, path)).some(isNew)
      )
    },
  }
}

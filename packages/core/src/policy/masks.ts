// The API masks credentials in the Policy's text, so an edited Policy comes back with masks in it.
import { isPair, isScalar, parseDocument, visit } from 'yaml'
import { MASK, OLD_MASK } from '../text.ts'
import { PolicyError } from './problems.ts'

/** As long as a mask. YAML would read the mask's own brackets as a list. */
const PLAIN_MASK = 'x'.repeat(MASK.length)

/** A stored Policy's text, and that text as the API shows it. */
interface Stored {
  yaml: string
  masked: string
}

/**
 * Puts back what each mask hides. The value around a mask must be unchanged and under the same
 * keys, or a credential could go to another repository or host. Otherwise it throws a `PolicyError`.
 */
export function unmask(edited: string, stored: Stored): string {
  const hidden = hiddenParts(stored)
  return replaceMasks(edited, stored.masked, (index) => hidden[index] ?? MASK)
}

/** As `unmask`, with stand-ins, for a check whose messages may quote values. */
export const withStandIns = (edited: string, { masked }: Stored) =>
  replaceMasks(edited, masked, () => PLAIN_MASK)

/** Stand-ins for every mask, for a check that has no stored Policy to compare with. */
export const withPlainMasks = (yaml: string) => yaml.replaceAll(MASK, PLAIN_MASK)

function replaceMasks(text: string, masked: string, textOf: (index: number) => string): string {
  // A copy that 0.1.0 showed has the old mask in the place of each credential.
  const edited = masked.includes(OLD_MASK) ? text : text.replaceAll(OLD_MASK, MASK)
  if (!edited.includes(MASK)) return edited
  const known = Map.groupBy(masksIn(masked).entries(), ([, { place }]) => place)
  const given = Map.groupBy(masksIn(edited), ({ place }) => place)
  const texts = new Map<number, string>()
  const lost = new Set<number>()
  for (const [place, masks] of given) {
    const originals = known.get(place) ?? []
    for (const [nth, { offset, line }] of masks.entries()) {
      // Of several that look the same, nothing says which one was removed.
      const original = originals.length === masks.length ? originals[nth] : undefined
      if (original) texts.set(offset, textOf(original[0]))
      else lost.add(line)
    }
  }
  if (lost.size > 0) {
    const message = `${MASK} hides a credential, which is kept only while its value and keys are unchanged; write the whole value again`
    throw new PolicyError([...lost].map((line) => ({ line, message })))
  }
  return edited.replaceAll(MASK, (_mask, offset: number) => texts.get(offset) ?? MASK)
}

/** Each mask in order. Its `place` is the keys and text of its value, or the line of its comment. */
function masksIn(yaml: string) {
  const values: { from: number; to: number; keys: string[] }[] = []
  visit(parseDocument(withPlainMasks(yaml)), {
    Scalar(_key, { range }, ancestors) {
      const keys = ancestors.filter(isPair).map(({ key }) => String(isScalar(key) ? key.value : ''))
      if (range) values.push({ from: range[0], to: range[1], keys })
    },
  })
  const lines = yaml.split('\n')
  const masks = []
  for (let offset = yaml.indexOf(MASK); offset >= 0; offset = yaml.indexOf(MASK, offset + 1)) {
    const line = yaml.slice(0, offset).split('\n').length
    const value = values.find(({ from, to }) => from <= offset && offset < to)
    const text = value ? yaml.slice(value.from, value.to) : (lines[line - 1] ?? '')
    const place = JSON.stringify([value?.keys, text.replaceAll('\r', '').trim()])
    masks.push({ offset, line, place })
  }
  return masks
}

/** What stands in `yaml` where `masked` has its masks. */
function hiddenParts({ yaml, masked }: Stored): string[] {
  const [first = '', ...rest] = masked.split(MASK)
  let from = first.length
  return rest.map((shown, index) => {
    const to =
      index === rest.length - 1 ? yaml.length - shown.length : yaml.indexOf(shown, from + 1)
    const hidden = yaml.slice(from, to)
    from = to + shown.length
    return hidden
  })
}

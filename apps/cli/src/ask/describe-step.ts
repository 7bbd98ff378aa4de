import type { StepView } from '@remit/api'
import { z } from 'zod'

const MAX_CHARS = 110

/** Their words are shown in full, as notices. */
const SPEAKING_TOOLS = ['reply', 'ask']

function firstArgument(json: string): string {
  try {
    const values = Object.values(z.record(z.string(), z.unknown()).parse(JSON.parse(json)))
    return values.find((value) => typeof value === 'string') ?? ''
  } catch {
    // A long call is recorded with its middle left out.
    return json
  }
}

function oneLine(text: string): string {
  const line = text.trim().replaceAll(/\s+/g, ' ')
  return line.length > MAX_CHARS ? `${line.slice(0, MAX_CHARS).toWellFormed()}…` : line
}

/** One line of progress, or null for a step that is not worth one. */
export function describeStep({ kind, tool, text, isError }: StepView): string | null {
  if (kind === 'tool-call') {
    return SPEAKING_TOOLS.includes(tool ?? '') ? null : oneLine(`${tool} ${firstArgument(text)}`)
  }
  if (kind === 'tool-result') return isError ? oneLine(`${tool} failed: ${text}`) : null
  return kind === 'change' ? oneLine(`changed ${text}`) : null
}

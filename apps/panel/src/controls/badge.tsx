import type { ReactNode } from 'react'
import type { Tone } from './tone.ts'

export const Badge = ({ tone = 'grey', children }: { tone?: Tone; children: ReactNode }) => (
  <span className="badge" data-tone={tone}>
    {children}
  </span>
)

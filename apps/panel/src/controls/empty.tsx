import type { LucideIcon } from 'lucide-react'
import type { ReactNode } from 'react'
import type { Tone } from './tone.ts'

interface Props {
  icon: LucideIcon
  tone?: Tone
  title: string
  hint: string
  children?: ReactNode
}

export const Empty = ({ icon: Icon, tone = 'grey', title, hint, children }: Props) => (
  <div className="card empty">
    <span className="emblem" data-tone={tone}>
      <Icon />
    </span>
    <h2>{title}</h2>
    <p>{hint}</p>
    {children}
  </div>
)

import { CircleAlert, type LucideIcon } from 'lucide-react'
import type { ReactNode } from 'react'
import type { Tone } from './tone.ts'

interface Props {
  tone: Tone
  icon?: LucideIcon
  action?: ReactNode
  children: ReactNode
}

export const Callout = ({ tone, icon: Icon = CircleAlert, action, children }: Props) => (
  <div className="callout" data-tone={tone} role={tone === 'red' ? 'alert' : 'status'}>
    <Icon />
    <div className="verbatim">{children}</div>
    {action}
  </div>
)

import { ArrowUpRight } from 'lucide-react'
import type { ReactNode } from 'react'
import { webAddress } from './web-address.ts'

interface Props {
  url: string | null | undefined
  className?: string
  children: ReactNode
}

/** Shows nothing where there is no web page to go to. */
export function OutsideLink({ url, className, children }: Props) {
  const href = webAddress(url)
  return (
    href && (
      <a href={href} className={className} target="_blank" rel="noreferrer">
        {children}
        <ArrowUpRight />
      </a>
    )
  )
}

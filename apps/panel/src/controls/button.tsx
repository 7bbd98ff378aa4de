import { Button as BaseButton } from '@base-ui/react/button'
import { LoaderCircle, type LucideIcon } from 'lucide-react'
import type { ComponentProps } from 'react'

interface Props extends Omit<ComponentProps<'button'>, 'className'> {
  look?: 'primary' | 'quiet' | 'danger'
  icon?: LucideIcon
  busy?: boolean
}

/** While it is busy it keeps the focus, and ignores presses. */
export function Button({ look, icon: Icon, busy, disabled, children, ...rest }: Props) {
  return (
    <BaseButton
      className={`button ${look ?? ''}`}
      disabled={busy || disabled}
      focusableWhenDisabled
      {...rest}
    >
      {busy ? <LoaderCircle className="spinner" /> : Icon && <Icon />}
      {children}
    </BaseButton>
  )
}

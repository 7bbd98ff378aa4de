import type { ComponentProps } from 'react'

/** A text area that grows with its text, and submits its form on Ctrl+Enter or ⌘+Enter. */
export const TextBox = (props: ComponentProps<'textarea'>) => (
  <textarea
    className="input"
    onKeyDown={({ key, ctrlKey, metaKey, currentTarget }) => {
      if (key === 'Enter' && (ctrlKey || metaKey)) currentTarget.form?.requestSubmit()
    }}
    {...props}
  />
)

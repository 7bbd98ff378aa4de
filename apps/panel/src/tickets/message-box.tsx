import { useMutation } from '@tanstack/react-query'
import { useState } from 'react'
import { Button } from '../controls/button.tsx'
import { TextBox } from '../controls/text-box.tsx'
import { useWords } from '../words/use-words.ts'

interface Props {
  label: string
  autoFocus?: boolean
  /** If it rejects, the text stays in the box. */
  onSend: (text: string) => Promise<unknown>
}

export function MessageBox({ label, autoFocus, onSend }: Props) {
  const [text, setText] = useState('')
  const send = useMutation({
    mutationFn: onSend,
    onSuccess: (_answer, sent) =>
      setText((now) => (now.startsWith(sent) ? now.slice(sent.length) : now)),
  })
  const isBlank = text.trim() === ''
  return (
    <form
      className="message-box"
      onSubmit={(event) => {
        event.preventDefault()
        if (!isBlank && !send.isPending) send.mutate(text)
      }}
    >
      <TextBox
        aria-label={label}
        placeholder={label}
        rows={1}
        autoFocus={autoFocus}
        value={text}
        onChange={(event) => setText(event.target.value)}
      />
      <Button
        type="submit"
        look={isBlank ? undefined : 'primary'}
        busy={send.isPending}
        disabled={isBlank}
      >
        {useWords().send}
      </Button>
    </form>
  )
}

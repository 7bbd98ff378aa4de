import { Dialog as BaseDialog } from '@base-ui/react/dialog'
import { X } from 'lucide-react'
import type { ReactNode } from 'react'
import { useWords } from '../words/use-words.ts'

interface Props {
  title: string
  onClose: () => void
  children: ReactNode
}

/** It is open for as long as it is rendered. */
export const Dialog = ({ title, onClose, children }: Props) => (
  <BaseDialog.Root open onOpenChange={onClose}>
    <BaseDialog.Portal>
      <BaseDialog.Backdrop className="backdrop" />
      <BaseDialog.Popup className="dialog stack">
        <div className="cluster spread">
          <BaseDialog.Title>{title}</BaseDialog.Title>
          <BaseDialog.Close className="button quiet" aria-label={useWords().close}>
            <X />
          </BaseDialog.Close>
        </div>
        {children}
      </BaseDialog.Popup>
    </BaseDialog.Portal>
  </BaseDialog.Root>
)

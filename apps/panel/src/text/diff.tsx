import parseDiff, { type File } from 'parse-diff'
import { Fragment, useMemo, useState } from 'react'
import { useWords } from '../words/use-words.ts'

/** A file with more changed lines than this starts folded, and costs nothing until it is opened. */
const FOLD_OVER_LINES = 400

export function Diff({ patch }: { patch: string }) {
  const files = useMemo(() => parseDiff(patch), [patch])
  return (
    <div className="stack tight">
      {files.map((file, index) => (
        <FileDiff key={index} file={file} />
      ))}
    </div>
  )
}

function FileDiff({ file }: { file: File }) {
  const words = useWords()
  const [open, setOpen] = useState(file.additions + file.deletions <= FOLD_OVER_LINES)
  const names = new Set([file.from, file.to].filter((name) => name && name !== '/dev/null'))
  return (
    <details className="diff" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        {[...names].join(' → ')}
        <span data-tone="green">+{file.additions}</span>
        <span data-tone="red">−{file.deletions}</span>
      </summary>
      {file.chunks.length === 0 && <p className="hunk">{words.noLines}</p>}
      {open &&
        file.chunks.map(({ content, changes }) => (
          <Fragment key={content}>
            <p className="hunk">{content}</p>
            {changes.map((change, index) => (
              <p key={index} className={`line ${change.type}`}>
                <span aria-hidden>{change.type === 'normal' ? change.ln2 : change.ln}</span>
                <span>{change.content}</span>
              </p>
            ))}
          </Fragment>
        ))}
    </details>
  )
}

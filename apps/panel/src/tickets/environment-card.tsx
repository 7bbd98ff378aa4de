import type { TicketDetail } from '@remit/api'
import { Card } from '../controls/card.tsx'
import { useWords } from '../words/use-words.ts'

export function EnvironmentCard({ environment }: Pick<TicketDetail, 'environment'>) {
  const words = useWords().environment
  if (!environment) return null
  const { prepare, verify, isDetected, versions, image } = environment

  const commands = (key: 'prepare' | 'verify', lines: { run: string; paths?: string[] }[]) => (
    <>
      <dt>{words[key]}</dt>
      <dd className="stack tight">
        {lines.map(({ run, paths }) => (
          <p key={run}>
            <code>{run}</code>
            {paths && <span className="muted small"> {words.forPaths(paths.join(', '))}</span>}
          </p>
        ))}
        <p className="muted small">
          {lines.length > 0
            ? words[isDetected[key] ? 'detected' : 'set']
            : words[isDetected[key] ? 'noneDetected' : 'off']}
        </p>
      </dd>
    </>
  )

  return (
    <Card title={words.title}>
      <dl className="pairs">
        {commands('prepare', prepare ? [{ run: prepare }] : [])}
        {commands('verify', verify)}
        {image && (
          <>
            <dt>{words.image}</dt>
            <dd>
              <p>
                <code>{image.name}</code>
              </p>
              <p className="muted small" title={image.digest}>
                {image.digest.slice(0, 19)}
              </p>
            </dd>
          </>
        )}
        {versions.length > 0 && (
          <>
            <dt>{words.toolchains}</dt>
            <dd>
              {versions.map(({ tool, version, pin }) => (
                <p key={`${tool} ${pin?.file}`}>
                  {tool} {version ?? words.missing}
                  {pin?.isMet === false && (
                    <span className="muted small"> {words.unmet(pin.file, pin.wanted)}</span>
                  )}
                </p>
              ))}
            </dd>
          </>
        )}
      </dl>
    </Card>
  )
}

import { Meter as BaseMeter } from '@base-ui/react/meter'

interface Props {
  label: string
  value: number
  max: number
  format: (amount: number) => string
}

const NEARLY_SPENT = 0.8

export function Meter({ label, value, max, format }: Props) {
  const text = `${format(value)} / ${format(max)}`
  const tone = value >= max ? 'red' : value >= max * NEARLY_SPENT ? 'amber' : 'blue'
  return (
    <BaseMeter.Root
      className="meter"
      data-tone={tone}
      value={Math.min(value, max)}
      max={max}
      aria-valuetext={text}
    >
      <BaseMeter.Label className="muted">{label}</BaseMeter.Label>
      <span>{text}</span>
      <BaseMeter.Track className="track">
        <BaseMeter.Indicator className="fill" />
      </BaseMeter.Track>
    </BaseMeter.Root>
  )
}

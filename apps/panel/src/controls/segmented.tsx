import { Toggle } from '@base-ui/react/toggle'
import { ToggleGroup } from '@base-ui/react/toggle-group'

interface Props<Value extends string> {
  label: string
  values: readonly Value[]
  names: Record<NoInfer<Value>, string>
  value: Value
  disabled?: boolean
  onChange: (value: Value) => void
}

/** One of a few. Arrow keys move among them and change nothing until one is pressed. */
export function Segmented<Value extends string>(props: Props<Value>) {
  const { label, values, names, value, disabled, onChange } = props
  return (
    <ToggleGroup
      className="segmented"
      aria-label={label}
      value={[value]}
      disabled={disabled}
      onValueChange={([chosen]) => chosen && onChange(chosen)}
    >
      {values.map((each) => (
        <Toggle key={each} value={each}>
          {names[each]}
        </Toggle>
      ))}
    </ToggleGroup>
  )
}

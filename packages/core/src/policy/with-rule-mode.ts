import { isMap, isScalar, parseDocument, stringify } from 'yaml'
import { PolicyError } from './parse-policy.ts'
import { DEFAULT_RULES, type Mode } from './rule.ts'

/** Edits the text in place, so that comments and layout stay just as they were written. */
export function withRuleMode(policy: string, name: string, mode: Mode): string {
  const yaml = withRulesWritten(policy)
  const rule = parseDocument(yaml).getIn(['rules', name], true)
  const [first] = isMap(rule) ? rule.items : []
  const written = isMap(rule) ? rule.get('mode', true) : undefined
  // What has an anchor is shared, and another Rule would be switched along with this one.
  const isShared =
    isMap(rule) && (rule.anchor ?? (written && (!isScalar(written) || written.anchor)))
  if (!isMap(rule) || isShared || !isScalar(first?.key) || !first.key.range) {
    throw new PolicyError([
      {
        line: 1,
        message: `the Rule ${name} shares its text with another; edit the Policy instead`,
      },
    ])
  }
  if (isScalar(written) && written.range) {
    return yaml.slice(0, written.range[0]) + mode + yaml.slice(written.range[1])
  }
  const [at] = first.key.range
  const indent = /\r?\n *$/.exec(yaml.slice(0, at))?.[0] ?? ''
  return `${yaml.slice(0, at)}mode: ${mode}${rule.flow ? `,${indent || ' '}` : indent}${yaml.slice(at)}`
}

/** Naming one Rule drops the default ones, so a Policy that relies on them gets them all in writing. */
function withRulesWritten(yaml: string): string {
  const document = parseDocument(yaml)
  if (document.has('rules')) return yaml
  if (!isMap(document.contents) || !document.contents.flow) {
    return `${yaml.trimEnd()}\n${stringify({ rules: DEFAULT_RULES })}`
  }
  document.set('rules', DEFAULT_RULES)
  return document.toString()
}

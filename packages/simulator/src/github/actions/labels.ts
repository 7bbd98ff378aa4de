import { labelJson } from '../json/labels.ts'
import { type IssueRecord, nextId, type State, timestamp } from '../state.ts'
import { announce } from './issues.ts'

export function addLabel(state: State, issue: IssueRecord, by: string, name: string) {
  const label = { id: nextId(state), name, by, at: timestamp(state) }
  issue.labels.push(label)
  return announce(state, issue, by, 'labeled', { label: labelJson(state, issue, label) })
}

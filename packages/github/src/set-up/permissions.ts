type Permissions = Record<string, string>

export const NEEDED = {
  metadata: 'read',
  contents: 'write',
  issues: 'write',
  pull_requests: 'write',
}

/** Without these, Remit cannot see CI. */
export const FOR_CI = { checks: 'read', statuses: 'read', actions: 'read' }

export const lacking = (held: Permissions, wanted: Permissions): string[] =>
  Object.entries(wanted)
    .filter(([name, level]) => held[name] !== level && held[name] !== 'write')
    .map(([name, level]) => `${name}: ${level}`)

import { expect, test } from 'vitest'
import { parsePolicy } from '../../../../test/support/policy.ts'
import { draftPolicy, settingsFor } from './draft.ts'

const yaml = `# Ours.
repositories: { Acme/Shop: { env: { TOKEN: hush } }, acme/secret: { verify: make } } # both
profiles:
  change: &shared { effort: low }
  small-change: *shared
rules:
  theirs: { when: A leak., repositories: [acme/secret] }
  typos:
    when: A typo. # often
`
const current = { yaml, policy: parsePolicy(yaml) }
const asker = { repositories: ['acme/shop'] }
const draft = (path, value, from = current) =>
  draftPolicy(from, asker, [{ path: path.split('.'), value }])

test('a draft changes only its own text, and its diff shows nothing of other repositories', () => {
  expect(draft('repositories.acme/shop', { prepare: 'pnpm i' })).toMatchObject({
    yaml: yaml.replace('hush } }', 'hush }, prepare: pnpm i }'),
    diff: '  repositories:\n    Acme/Shop:\n+     prepare: pnpm i',
    repositories: ['acme/shop'],
    changesRules: false,
  })
  expect(draft('rules.typos.mode', 'auto')).toMatchObject({
    yaml: `${yaml}    mode: auto\n`,
    diff: '  rules:\n    typos:\n      when: A typo.\n+     mode: auto',
    repositories: null,
    changesRules: true,
  })
  expect(JSON.stringify(settingsFor(yaml, current.policy, asker))).not.toMatch(/secret|hush|leak/)
})

test('a diff shows the default that it replaces', () => {
  expect(draft('limits.dailyCost', 50).diff).toBe(
    '  limits:\n-   dailyCost: 100\n+   dailyCost: 50',
  )
})

test('a change to one default Rule keeps the other', () => {
  const { policy } = draft('rules.typos.mode', 'auto', { yaml: '', policy: parsePolicy('') })
  expect(policy.rules).toMatchObject({ typos: { mode: 'auto' }, 'small-bugs': { dailyCap: 3 } })
})

test.for<[string, unknown, string]>([
  ['admins', ['bob'], 'cannot be changed'],
  ['people', { alice: { github: 'bob' } }, 'cannot be changed'],
  ['mcp.shell.command', 'sh', 'cannot be changed'],
  ['repositories.acme/shop', { mcp: ['shell'] }, 'cannot be changed'],
  ['repositories.acme/shop.image', 'evil', 'cannot be changed'],
  ['repositories.acme/shop', null, 'cannot be changed'],
  ['repositories.acme/secret.verify', 'true', 'cannot be changed'],
  ['feishu.chats.oc_1.allow', 'members', 'cannot be changed'],
  ['models.x.baseUrl', 'http://example.com', 'cannot be changed'],
  ['profiles.question.write', true, 'cannot be changed'],
  ['rules', null, 'cannot be changed'],
  ['rules.theirs.mode', 'auto', 'cannot be changed'],
  ['rules.typos.repositories', ['acme/secret'], 'another repository'],
  ['rules.typos.repositories', ['acme/secrets'], 'does not have acme/secrets$'],
  ['profiles.change.effort', 'max', 'shares its text'],
  ['repositories.acme/shop.verify', 'make \u202Etset', 'invisible'],
  ['repositories.acme/shop.verify', 'KEY=[masked-by-remit] make', 'masked'],
  ['limits.dailyCost', -1, 'limits.dailyCost'],
  ['rules.typos.when', 'A typo.', 'already'],
])('%s cannot be set to %j by talking', ([path, value, error]) => {
  expect(() => draft(path, value)).toThrow(new RegExp(error))
})

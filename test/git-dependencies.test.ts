import { play } from '@remit/simulator'
import { expect, test } from 'vitest'
import { bash, submit } from './support/scripts.ts'
import { said, useWorld } from './support/world.ts'

const world = useWorld()

const library = (name) => ({
  'package.json': JSON.stringify({ name, version: '1.0.0' }),
  'index.js': `module.exports = '${name}'`,
})

/** A private repository that the Policy serves. */
async function served(name) {
  const repository = await world.github.createRepository(`acme/${name}`, {
    private: true,
    files: library(name),
  })
  world.policy.repositories[`acme/${name}`] = {}
  return repository
}

test("npm installs the base branch's git dependencies, and no other repository can be reached, even a served one that it names", async () => {
  const [shared] = await Promise.all([
    served('shared'),
    served('payroll'),
    world.github.createRepository('stranger/open', { files: library('open') }),
    world.github.createRepository('acme/vault', { private: true, files: library('vault') }),
  ])
  const repository = await world.repository({
    files: {
      '.gitignore': 'node_modules\npackage-lock.json\n',
      '.npmrc': 'audit=false\nupdate-notifier=false\n',
      'package.json': JSON.stringify({
        scripts: { test: `node -p "require('shared') + ' ' + require('open')" | cmp - app.txt` },
        dependencies: {
          shared: 'git+ssh://git@github.com/acme/shared.git',
          open: 'github:stranger/open',
        },
      }),
      'docs/requirements.txt': ['vault', 'payroll']
        .map((name) => `${name} @ git+https://github.com/acme/${name}\n`)
        .join(''),
    },
    isPrivate: true,
    policy: { prepare: 'npm install', verify: 'npm test', readPrivate: ['acme/shared'] },
    agent: play(
      bash(`git clone -q git@github.com:acme/shared.git /tmp/shared && echo cloned
        git -C /tmp/shared push origin HEAD:planted || echo not pushed
        for name in payroll vault; do git ls-remote https://github.com/acme/$name || echo no $name; done
        env; cat $GIT_CONFIG_SYSTEM`),
      bash(`node -p "require('shared') + ' ' + require('open')" > app.txt`),
      submit(),
    ),
  })

  const issue = await repository.ask()

  const result = await said(issue, 'I opened')
  expect(result).toContain('**Verified:** `npm test` passed')
  expect(result).toMatch(/Missing git dependencies:\s.*github\.com\/acme\/vault/)
  expect(result).toMatch(/github\.com\/acme\/payroll`\s+It is private.*`readPrivate`/)
  const [first, ...later] = repository.agentCalls()
  expect(first.userTexts.join()).toContain('github.com/acme/vault')
  const [output] = later.at(-1).toolResults
  expect(output.match(/^(?:cloned|not pushed|no \w+)$/gm)).toEqual([
    'cloned',
    'not pushed',
    'no payroll',
    'no vault',
  ])
  expect(output).not.toMatch(/ghs_|authorization|\[masked-by-remit\]/i)
  expect(await shared.branches()).toEqual(['main'])
})

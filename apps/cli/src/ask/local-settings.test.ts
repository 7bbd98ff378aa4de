import { parseLocalSettings } from '@remit/core'
import { expect, test } from 'vitest'
import { parse as parseYaml } from 'yaml'
import { settingsOf } from './local-settings.ts'

const parse = (...set) => parseLocalSettings(settingsOf({ verify: 'make', set }))

test('takes lists, numbers and nested keys', () => {
  const settings = parse(
    'hosts=a.example',
    'hosts=*.b.example',
    'reveal=**/.env',
    'hooks=off',
    'image=node:24',
    'timeoutMinutes=30',
    'sandbox.memoryMegabytes=8192',
    'env.PIN=007',
    'services.db.run=db --name=a: b',
    'services.db.ready=true',
  )
  expect(settings).toMatchObject({
    verify: [{ run: 'make' }],
    hosts: ['a.example', '*.b.example'],
    reveal: ['**/.env'],
    hooks: null,
    image: 'node:24',
    timeoutMinutes: 30,
    sandbox: { memoryMegabytes: 8192 },
    env: { PIN: '007' },
    services: [{ name: 'db', run: 'db --name=a: b', ready: 'true' }],
  })
})

test.each([
  ['image', undefined],
  ['hooks', null],
  ['prepare', null],
  ['verify', []],
])('`off` and `false` turn %s off, as in the Policy', (key, off) => {
  for (const value of ['off', 'false']) {
    const inPolicy = parseLocalSettings(parseYaml(`${key}: ${value}`))
    expect([parse(`${key}=${value}`)[key], inPolicy[key]]).toEqual([off, off])
  }
})

test.each([
  ['hosts=off', '--set hosts makes a list, which has no `off`'],
  ['reveal=false', '--set reveal makes a list'],
  ['prepareFrom=off', '--set prepareFrom makes a list'],
  ['env=off', 'such as env.NAME=VALUE'],
  ['services=off', 'such as services.db.run=COMMAND'],
  ['sandbox=off', 'such as sandbox.processes=2048'],
  ['timeoutMinutes=off', 'timeoutMinutes: write a plain number'],
  ['hooks=true', 'hooks: remove the line'],
  ['hooks', '--set takes KEY=VALUE'],
  ['host=a.example', /no setting host; .*hosts/],
  ['unprotect=.gitmodules', 'no setting unprotect'],
  ['hosts=https://a.example', 'hosts.0: write a host as'],
  ['timeoutMinutes=long', 'timeoutMinutes: write a plain number'],
  ['sandbox.proceses=64', /sandbox.proceses: unknown key; .*processes/],
])('refuses --set %s', (pair, problem) => expect(() => parse(pair)).toThrow(problem))

import { expect, test } from 'vitest'
import { expectAccessible } from '../support/browser.ts'
import { button, visit, world } from './panel.ts'

test('the Policy is checked as it is typed, a stale save is refused, and a version is restored', async () => {
  const before = await world.api('/policy')
  await using page = await visit('/policy', { expectedErrors: ['409'] })
  await page.getByRole('textbox', { name: 'Policy' }).click()
  await page.keyboard.press('Control+Home')
  await page.keyboard.insertText('colour: blue\n')
  await page
    .getByRole('alert')
    .filter({ hasText: /Line 1:.*colour/ })
    .waitFor()
  expect(await button(page, 'Save').isDisabled()).toBe(true)
  await expectAccessible(page)

  await page.keyboard.press('Control+Home')
  await page.keyboard.insertText('# ')
  await page.getByText('+# colour: blue').waitFor()
  const { version } = await world.api('/policy', 'PUT', { yaml: `${before.yaml}# theirs\n` })
  await page.getByText(`Version ${version} was saved while you were editing`).waitFor()
  await button(page, 'Save').click()
  await page.getByText('Not saved').waitFor()

  await button(page, 'Move my edits').click()
  await button(page, 'Save').click()
  await page.getByText(`Version ${version + 1} is in force`).waitFor()
  expect((await world.api('/policy')).yaml).toBe(`# colour: blue\n${before.yaml}# theirs\n`)

  await page.getByRole('tab', { name: 'History' }).click()
  await button(
    page.getByRole('listitem').filter({ has: button(page, `Version ${before.version}`) }),
    'Restore',
  ).click()
  await page.getByText('-# theirs').waitFor()
  expect(await world.api('/policy')).toMatchObject({ version: version + 2, yaml: before.yaml })
})

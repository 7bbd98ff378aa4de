import { call, play, say } from '@remit/simulator'
import { expect, test } from 'vitest'
import { bash, submit } from './support/scripts.ts'
import { useWorld } from './support/world.ts'

const world = useWorld()

const write = (file_path, content = 'mine\n') => call('write', { file_path, content })

test.concurrent('a pull request holds what the agent made, and nothing else', async () => {
  const shop = await world.repository({
    files: { 'lib.py': 'x = 1\n', 'web/app.js': 'code\n', 'web/.env.development': 'PORT=1\n' },
    policy: {
      prepare: 'mkdir -p tests/.cache; touch tests/.cache/x tests/made',
      verify: 'git ls-files | paste -sd " " | cmp - expected.txt',
    },
    agent: play(
      write('tests/app.test.js'),
      write('out/notes.md'),
      write(
        'expected.txt',
        'README.md app.txt expected.txt lib.py out/notes.md packages/new/i.js site/.env.development site/app.js tests/app.test.js\n',
      ),
      bash(`/usr/bin/python3 -c 'import lib'; touch out/CMakeCache.txt; mv web site
        git add -A; git commit -qm Move; git init -q packages/new; touch packages/new/i.js`),
      submit(),
    ),
  })
  await shop.ask()

  await shop.ticket('review')
  const [{ head, body }] = shop.pullRequests
  expect(body).toContain('Verified')
  expect(await shop.readFile(head, 'site/.env.development')).toBe('PORT=1\n')
  expect(JSON.stringify(shop.agentCalls())).not.toContain('PORT=1')
})

test.concurrent('an agent is told that git ignores what it wrote', async () => {
  const shop = await world.repository({
    files: { '.gitignore': 'lib/\n' },
    agent: play(
      write('src/lib/a.ts'),
      bash("cat >src/lib/b.ts <<'END'\nmine\nEND"),
      submit(),
      bash('git add -f src'),
      submit(),
      say('NO_REPLY'),
    ),
  })
  await shop.ask()

  await shop.ticket('review')
  const [written, redirected, submitted] = shop.agentCalls().at(-1).toolResults
  expect(written).toContain('Git ignores src/lib/a.ts')
  expect(redirected).toContain('Git ignores src/lib/b.ts')
  expect(submitted).toContain('left out:\n- src/lib/a.ts\n- src/lib/b.ts')
  expect(await shop.readFile(shop.pullRequests[0].head, 'src/lib/b.ts')).toBe('mine\n')
})

test.concurrent('a file in another encoding is searched, read and edited, through a link', async () => {
  const gbk = String.raw`\xd6\xd0\xce\xc4`
  const shop = await world.repository({
    agent: play(
      bash(String.raw`printf 'a=1 # ${gbk} end\r\nb=2\n' >run.sh; chmod 555 run.sh; ln -s run.sh link
        printf '\xef\xbb\xbfa=1 # 中文 end\r\n' >bom.sh`),
      call('grep', { pattern: '^a=.*end$' }),
      call('read', { file_path: 'link' }),
      call('edit', { file_path: 'link', old_string: 'end\nb=2', new_string: 'end\nb=3' }),
      write('bom.sh', 'a=2\n'),
      bash(String.raw`printf 'a=1 # ${gbk} end\r\nb=3\n' | cmp - run.sh; stat -c '%a %F' run.sh link
        printf '\xef\xbb\xbfa=2\r\n' | cmp - bom.sh; rm run.sh link bom.sh`),
      say('Done.'),
    ),
  })
  await shop.ask()

  await shop.ticket('idle')
  const [, found, read, , , checked] = shop.agentCalls().at(-1).toolResults
  expect(found).toMatch(/^bom.sh:1:.*中文 end\nrun.sh:1:a=1 # \uFFFD+ end$/)
  expect(read).toMatch(/1: a=1 # \uFFFD+ end\n2: b=2\n/)
  expect(checked).toBe('555 regular file\n777 symbolic link\n[exit code: 0]')
})

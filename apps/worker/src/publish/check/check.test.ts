import { readdir } from 'node:fs/promises'
import { approveViolations } from '@remit/core'
import { makeSecrets, MASK } from '@remit/core/secrets'
import parseDiff from 'parse-diff'
import { expect, test } from 'vitest'
import { makeGitWorld } from '../../../../../test/support/git-world.ts'
import { checkCommits } from './check.ts'
import { describeRefusal } from './refusal.ts'

const SECRET = 'dummy-key-4f9a1c'
const TOKEN = `npm_${'a1B2'.repeat(9)}`
const secrets = makeSecrets([SECRET])
const scope = {
  write: true,
  paths: [],
  exclude: [],
  protect: ['infra/**', '.github/workflows/**'],
  approved: [],
  maxFiles: 5,
  maxLines: 50,
}

async function setUp() {
  const world = await makeGitWorld(
    `put infra/main.tf one; put src/a.ts one; put fixture ${TOKEN}; seq 100 >long; ln -s /etc old`,
  )
  async function check(work, narrower = {}, unquotable = []) {
    const published = [...(await world.mirror.fetch(world.remote, ['refs/heads/main'])).values()]
    return checkCommits(world.mirror, work, {
      published,
      scope: { ...scope, ...narrower },
      secrets,
      unquotable,
    })
  }
  return { ...world, check }
}

const protects = (path) => [{ kind: 'protected', path, content: expect.any(String) }]
const link = (path) => [{ kind: 'symlink', path }]
const secret = (path, more = {}) => [expect.objectContaining({ kind: 'secret', path, ...more })]
const mask = (path, line) => [expect.objectContaining({ kind: 'mask', path, line })]
/** The repository has the mask's text of its own. */
const usesMask = `put notes 'it says ${MASK}'; save; git push -q origin main`
const malformed = (text) => [{ kind: 'malformed', detail: expect.stringContaining(text) }]
const commitTree = 'git update-ref HEAD $(git commit-tree -p HEAD -m x $tree)'
/** Main moves on with the first script, while a branch from before it runs the second. */
const diverge = (theirs, ours) =>
  `${theirs}; save; git push -q origin main; git checkout -q -b work HEAD~; ${ours}; save`
const merge = 'git merge --no-commit main || true'

test.each([
  ['an ordinary change', 'put src/b.ts two; rm src/a.ts; save', []],
  ['a deletion', 'rm infra/main.tf; save', protects('infra/main.tf')],
  ['a rename out', 'mv infra/main.tf src; save', protects('infra/main.tf')],
  ['a rename in', 'mv long infra; save', protects('infra/long')],
  ['a mode change', 'chmod +x infra/main.tf; save', protects('infra/main.tf')],
  ['an odd name', String.raw`put $'infra/-a\n\t\xff' x; save`, protects('infra/-a\n\t\ufffd')],
  ['a change undone', 'put infra/x 1; save; rm infra/x; save', protects('infra/x')],
  ['a link above a protected path', 'ln -s src .github; save', protects('.github')],
  [
    'a submodule',
    `git update-index --add --cacheinfo 160000,${'1'.repeat(40)},infra/lib; git commit -m x`,
    protects('infra/lib'),
  ],
  [
    'attributes that change how a protected file is checked out',
    "put .gitattributes '*.tf working-tree-encoding=UTF-16LE'; git add .gitattributes; git commit -m x",
    [{ ...protects('.gitattributes')[0], affects: 'infra/main.tf' }],
  ],
  [
    'attributes that leave its checkout alone',
    "put .gitattributes $'*.ts eol=crlf\\n*.tf linguist-vendored'; save",
    [],
  ],
  [
    'the removal of such attributes',
    "put .gitattributes '* eol=lf'; save; git push -q origin main; rm .gitattributes; save",
    protects('.gitattributes').map((it) => ({ ...it, affects: 'infra/main.tf' })),
  ],

  ['a link inside', 'ln -s ../long src/l; save', []],
  ['an absolute link', 'ln -s /etc/hostname l; save', link('l')],
  ['a link out', 'ln -s ../../x src/l; save', link('src/l')],
  ['a link into .git', 'ln -s ../.GIT/config src/l; save', link('src/l')],
  ['a link out through another', 'ln -s .. src/up; ln -s src/up/.. l; save', link('l')],
  ['a link turned outwards later', 'ln -s d/.. l; save; ln -s . d; save', link('l')],
  ['a link out, on Linux only', 'ln -s a/b SRC; ln -s src/../.. l; save', link('l')],
  ['a link moved up', 'ln -s ../long src/l; save; mv src/l l; save', link('l')],

  ['a secret', `put src/b.ts ${SECRET}; save`, secret('src/b.ts')],
  [
    'a model key in a new .env',
    `printf 'A=1\\nDEEPSEEK_API_KEY=sk-${'3f9c'.repeat(8)}' >.env; git add -f .env; save`,
    secret('.env', { line: 2, rule: 'model-key' }),
  ],
  ['a placeholder', 'put .env.example SLACK_TOKEN=xoxb-your-bot-token; save', []],
  ['a mask written back', `put fixture 'edited ${MASK}'; save`, mask('fixture', 1)],
  ['a mask in a new file', `printf 'a\\nkey = ${MASK}' >x; save; rm x; save`, mask('x', 2)],
  [
    'a mask in a repository that has its text',
    `${usesMask}; put x 'url=${MASK}'; save`,
    mask('x', 1),
  ],
  ["that repository's own text, moved", `${usesMask}; echo more >>notes; mv notes n; save`, []],
  ['the text [masked]', `put x 'key = [masked]'; put fixture 'edited [masked]'; save`, []],
  ['a secret removed again', `put x ${SECRET}; save; rm x; save`, secret('x')],
  [
    'a secret in a binary file',
    String.raw`put .gitattributes '* -diff'; printf '\0\xff${SECRET}' >x; save`,
    secret('x'),
  ],
  ['a secret in UTF-16', `echo ${SECRET} | iconv -t UTF-16 >x; save`, secret('x')],
  ['a secret in a message', `save ${SECRET}`, secret(null)],
  ['a secret in a header', `GIT_AUTHOR_NAME=${SECRET} save`, secret(null)],
  [
    'a secret in a name',
    `put infra/${SECRET} x; save`,
    [...protects(`infra/${MASK}`), ...secret(`infra/${MASK}`)],
  ],
  [
    "a secret in an empty directory's name",
    String.raw`empty=$(git mktree </dev/null)
    tree=$({ git ls-tree HEAD; printf "040000 tree $empty\t${TOKEN}\n"; } | git mktree); ${commitTree}`,
    secret(MASK),
  ],
  ['a secret that was there', `put fixture 'edited ${TOKEN}'; save; mv fixture f; save`, []],
  ['a second secret beside it', `echo ${SECRET} >>fixture; save`, secret('fixture')],

  ['a merge of protected changes', `${diverge('put infra/x 1', 'put y 1')}; ${merge}; save`, []],
  [
    'a resolved conflict',
    `${diverge('put src/a.ts 1', 'put src/a.ts 2')}; ${merge}; put src/a.ts 3; save`,
    [],
  ],
  [
    'a change hidden in a merge',
    `${diverge('put x 1', 'put y 1')}; ${merge}; put infra/z 1; save`,
    protects('infra/z'),
  ],
  [
    "a merge that drops the other side's change",
    `${diverge('put infra/x 1', 'put y 1')}; git merge -s ours -m x main`,
    protects('infra/x'),
  ],
  [
    'an edit that a merge carries into a protected path',
    `${diverge('mv long infra', 'echo 101 >>long')}; git merge -m x main`,
    protects('infra/long'),
  ],
  [
    'a few trees that expand to very many paths',
    String.raw`tree=$(git rev-parse HEAD:src)
    for depth in 1 2 3 4 5; do
      tree=$(printf "040000 tree $tree\t%s\n" $(seq 10) | git mktree)
    done; ${commitTree}`,
    malformed('too much to list'),
  ],
  [
    'an octopus merge',
    'save; save; git reset $(git commit-tree -p HEAD -p HEAD~ -p HEAD~2 -m x HEAD^{tree})',
    malformed('more than two parents'),
  ],
  ['an unrelated root', 'git checkout --orphan other; save', malformed('does not descend')],
  [
    'a tree that holds .git',
    String.raw`tree=$(printf "040000 tree $(git rev-parse HEAD:src)\t.git\n" | git mktree); ${commitTree}`,
    malformed('hasDotgit'),
  ],

  ['a renamed long file, and a lockfile', 'mv long longer; seq 999 >yarn.lock; save', []],
  [
    'too many lines, whatever the attributes say',
    "put .gitattributes 'x binary'; seq 200 260 >x; save",
    [{ kind: 'too-many-lines', count: 62, limit: 50, content: expect.any(String) }],
  ],
  [
    'too many bytes, however well they compress',
    'head -c 65M /dev/zero >x; save',
    [{ kind: 'too-many-bytes', count: expect.any(Number), limit: 64 * 1024 ** 2 }],
  ],
])('%s', async (_, script, violations) => {
  const { work, check } = await setUp()
  expect(await check(await work(script))).toEqual(violations)
})

const edit = 'put infra/main.tf two; save'
const redo = 'git reset -q --hard HEAD~'

test.each([
  ['the same content in a new commit', edit, `${redo}; put y 1; ${edit}`, []],
  ['other content', edit, `${redo}; put infra/main.tf three; save`, ['protected']],
  ['another mode', edit, `${redo}; chmod +x infra/main.tf; ${edit}`, ['protected']],
  ['a deletion', edit, `${redo}; rm infra/main.tf; save`, ['protected']],
  ['content where a deletion was', 'rm infra/main.tf; save', `${redo}; ${edit}`, ['protected']],
  ['other content on the way', edit, `put infra/main.tf x; save; ${edit}`, ['unapproved-history']],
  ['content that the diff did not show', `put infra/main.tf x; save; ${edit}`, redo, ['protected']],
  [
    "the same content over a colleague's change",
    edit,
    `${redo}; put infra/main.tf theirs; save; git push -q origin main; ${edit}`,
    ['protected'],
  ],
  [
    'the same resolution of a conflict',
    `${diverge('put infra/main.tf 1', edit)}; ${merge}; put infra/main.tf two; save`,
    'put y 1; save',
    [],
  ],
  ['the same large change', 'seq 60 >x; save', 'git commit -q --amend -m other', []],
  [
    'another change of that size',
    'seq 60 >x; save',
    `${redo}; seq 2 61 >x; save`,
    ['too-many-lines'],
  ],
])('after an approval: %s', async (_, refused, then, kinds) => {
  const { work, check } = await setUp()
  const approved = approveViolations(scope, await check(await work(refused)))
  expect(approved.approvals).toHaveLength(1)
  expect((await check(await work(then), approved)).map(({ kind }) => kind)).toEqual(kinds)
})

/** Runs a script that commits, and returns the refusal as a person is shown it. */
async function refusalOf(script, hidden = []) {
  const { sh, work, check, mirror } = await setUp()
  const refused = await work(script)
  const found = await check(refused)
  const published = [await sh('git rev-parse origin/main')]
  const options = { published, hidden, language: 'en' }
  const { violations, patch } = await describeRefusal(mirror, refused, found, options)
  const unshown = violations.flatMap(({ path, unshown }) => (unshown ? [[path, unshown]] : []))
  const text = patch.files.map((file) => file.patch).join('')
  const truncated = patch.files.some((file) => file.unshown === 'too-long')
  return { ...patch, text, truncated, sh, unshown: Object.fromEntries(unshown) }
}

test('the refused diff starts with the refused paths, whatever the attributes or the size', async () => {
  const { text, truncated } = await refusalOf(
    `put .gitattributes '* -diff'; seq 200000 >big; save; ${edit}`,
  )
  expect(text).toMatch(/^diff --git a\/infra\/main.tf .*\n(.*\n){4}-one\n\+two\n/)
  expect(truncated).toBe(true)
})

test('git can apply the refused diff of ordinary text, and gets the same files', async () => {
  const { text, sh } = await refusalOf(
    `put 'infra/a 文' x; printf x >infra/main.tf; chmod +x fixture; mv long longer; rm src/a.ts; : >empty; save`,
  )
  const tree = await sh('git rev-parse HEAD^{tree}')
  const apply =
    'git reset -q --hard origin/main; printf %s "$1" | git apply --index; git write-tree'
  expect(await sh(apply, text)).toBe(tree)
})

test('the refused diff lists each file with its kind of change, and counts no note as a line', async () => {
  const { files } = await refusalOf(String.raw`
    printf '\211PNG\0\0\1\2' >infra/logo; seq 200000 >infra/long; ln -s main.tf infra/to
    chmod +x infra/main.tf; echo 'drop' | iconv -t UTF-16 >infra/wide; save`)
  expect(files).toMatchObject([
    { path: 'infra/logo', change: 'added', unshown: 'binary', lines: null },
    { path: 'infra/long', unshown: 'too-long', lines: { added: 200_000, removed: 0 } },
    { path: 'infra/main.tf', change: 'modified', oldMode: '100644', mode: '100755' },
    { path: 'infra/to', mode: '120000' },
    { path: 'infra/wide', lines: { added: 1, removed: 0 } },
  ])
})

test('the refused diff shows text in any encoding, and under any name', async () => {
  const { text, unshown } = await refusalOf(String.raw`
    printf 'one\n删除 le\n' | iconv -f UTF-8 -t UTF-16 >infra/main.tf
    printf '\376\377' >infra/be; echo 'drop be' | iconv -t UTF-16BE >>infra/be
    echo 'drop bare' | iconv -t UTF-16LE >infra/bare
    printf 'drop caf\351\n' >$'infra/\xff'
    printf '# a comment with \0\ndrop nul\rhidden \342\200\256\n' >infra/nul.sh; save`)
  expect(text).toContain(' one\n+删除 le\n')
  for (const line of ['be', 'bare', 'caf\\xe9', 'nul\\x0dhidden \\u202e']) {
    expect(text).toContain(`\n+drop ${line}\n`)
  }
  expect(text).toContain('+[UTF-16')
  expect(unshown).toEqual({})
})

test('a refused binary file is identified by its size and id, and marked as not shown', async () => {
  const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${'a'.repeat(64)}\nsize 9`
  const { text, unshown } = await refusalOf(
    String.raw`printf '\211PNG\0\0\1\2' >infra/main.tf; put infra/lfs '${pointer}'; save`,
  )
  expect(text).toContain('\n-one\n')
  // The id is what `git hash-object` prints for these bytes.
  expect(text).toMatch(
    /\+\[Binary content cannot be displayed: 8 bytes, git object b1560d10ab060c03ccfe81816a8607dccdca2a09\]/,
  )
  expect(unshown).toEqual({ 'infra/main.tf': 'binary', 'infra/lfs': 'binary' })
})

test('a long refused file is marked as cut, and does not push another out of the diff', async () => {
  const { text, truncated, unshown } = await refusalOf(
    `seq 200000 >infra/a.lock; seq -s, 100000 >infra/b.js; put infra/z.sql "DROP TABLE"; save`,
  )
  const lastLines = parseDiff(text).map(({ to, chunks }) => [
    to,
    chunks.at(-1).changes.at(-1).content,
  ])
  expect(lastLines).toEqual([
    ['infra/a.lock', expect.stringContaining('too long')],
    ['infra/b.js', expect.stringContaining('too long')],
    ['infra/z.sql', '+DROP TABLE'],
  ])
  expect([truncated, unshown]).toEqual([
    true,
    { 'infra/a.lock': 'too-long', 'infra/b.js': 'too-long' },
  ])
})

test('a refused file that the diff has no room for is marked as not shown', async () => {
  const { text, unshown } = await refusalOf(
    'for n in 1 2 3 4 5 6 7 8 9; do seq -s, 83000 >infra/$n.lock; done; save',
  )
  expect(text).toContain('+++ b/infra/9.lock')
  expect(unshown).toEqual({ 'infra/9.lock': 'too-long' })
})

test.each([
  ['deleted', 'rm fixture', /a\/fixture .*\ndeleted file/],
  ['moved under another name', 'mv fixture infra/other', /b\/infra\/other\nnew file/],
])(
  'the refused diff names a hidden credential file that is %s, and does not show it',
  async (_, script, heading) => {
    const { text } = await refusalOf(`${script}; put y shown; save`, ['fixture'])
    expect(text).toMatch(heading)
    expect(text).toContain('+shown')
    expect(text).not.toContain(TOKEN)
  },
)

test('a refused file with the name of a hidden one is marked as not shown', async () => {
  const { unshown } = await refusalOf('put infra/fixture x; save', ['fixture'])
  expect(unshown).toEqual({ 'infra/fixture': 'hidden' })
})

test('the refused diff of a merge shows the change that it drops', async () => {
  const { text } = await refusalOf(
    `${diverge('put infra/x 1', 'put y 1')}; git merge -s ours -m x main`,
  )
  expect(text).toMatch(/^diff --git a\/infra\/x .*\ndeleted file/)
})

test("`not-secret` passes one value in one file, and never Remit's own credential", async () => {
  const { work, check } = await setUp()
  const [first, second] = ['c3D4', 'e5F6'].map((part) => `npm_${part.repeat(9)}`)
  const [finding] = await check(await work(`put a ${first}; save`))
  const ruled = { approvals: [{ ...finding, kind: 'finding' }] }
  expect(
    await check(await work(`put a 'edited ${first}'; git commit -a --amend -m x`), ruled),
  ).toEqual([])

  const more = await work(`echo ${second} >>a; save; put b ${first}; put c ${SECRET}; save`)
  const found = await check(more, ruled)
  expect(found.map(({ path, line, content }) => [path, line, Boolean(content)])).toEqual([
    ['a', 2, true],
    ['b', 1, true],
    ['c', 1, false],
  ])
  expect(JSON.stringify(found)).not.toMatch(/npm_|dummy/)
})

test('a read-only Mandate refuses even an empty commit', async () => {
  const { work, check } = await setUp()
  expect(await check(await work('save'), { write: false })).toEqual([{ kind: 'read-only' }])
})

test('a commit that the remote has dropped is checked, though the mirror has it', async () => {
  const { sh, work, check } = await setUp()
  const dropped = await work('put infra/x 1; save; git push -q origin main')
  expect(await check(dropped)).toEqual([])
  await sh('git push -qf origin HEAD~:main')
  expect(await check(await work('save'))).toEqual(protects('infra/x'))
})

test('a broken bundle is malformed, and no import leaves a trace', async () => {
  const { sh, work, check, mirror, base } = await setUp()
  const { commit, bundle } = await work('put x 1; save')
  const withPackOf = async (ids) => {
    const pack = await sh('echo -n "$1" | git pack-objects -q --stdout | base64', ids)
    const header = Buffer.from(`# v2 git bundle\n${commit} HEAD\n\n`)
    return { commit, bundle: Buffer.concat([header, Buffer.from(pack, 'base64')]) }
  }
  expect(await check({ commit, bundle })).toEqual([])
  const objects = await readdir(mirror.objectsDir, { recursive: true })

  expect(await check({ commit: base, bundle })).toEqual(malformed('not a git bundle'))
  expect(await check({ commit, bundle: bundle.subarray(0, -30) })).toEqual(malformed('index-pack'))
  expect(await check(await withPackOf(`${commit}\n`))).toEqual(malformed('expected object'))
  expect(await check(await withPackOf(''))).toEqual(malformed('lacks its commit'))
  expect(await readdir(mirror.objectsDir, { recursive: true })).toEqual(objects)
  expect(await readdir(`${mirror.dir}/imports`)).toEqual([])
})

const ASIDE = 'Globex will cancel the contract unless this is fixed by Friday'
const BANNER = 'Free delivery on all orders until the end of May'
const quotes = (path, line) => [{ kind: 'quotation', path, line, content: expect.any(String) }]

test('a file may not quote a private text, unless that was asked for, is public or is approved', async () => {
  const { sh, base, work, check } = await setUp()
  async function checked(script, originals, narrower = {}) {
    await sh(`git reset -q --hard ${base}`)
    return check(await work(`${script}; save`), narrower, originals)
  }
  const wrapped = `put src/a.ts $'one\\n// Globex will cancel\\n// the contract unless'`
  const refused = await checked(wrapped, [ASIDE])
  expect(refused).toEqual(quotes('src/a.ts', 2))
  expect(await checked(`${wrapped}; save; put src/a.ts one`, [ASIDE])).toEqual(refused)
  expect(await checked(wrapped, [{ asked: `Fix the total. ${ASIDE}.` }])).toEqual(refused)
  expect(
    await checked("put 说明.md '大客户说周五之前修不好就要解约'", [
      '大客户说周五之前修不好就要解约',
    ]),
  ).toEqual(quotes('说明.md', 1))

  const approved = approveViolations(scope, refused)
  expect(await checked(`${wrapped}; echo 'two()' >>src/a.ts`, [ASIDE], approved)).toEqual([])
  expect(await checked(`put b.ts '"${ASIDE}"'`, [ASIDE], approved)).toEqual(quotes('b.ts', 1))

  for (const [script, asked] of [
    [`put b.ts 'show("${BANNER}")'; put b.md '# ${BANNER}'`, `Change the banner to ${BANNER}`],
    [`put b.ts '// ${BANNER}'`, `Write “${BANNER}” at the top`],
    [`put b.ts '// ${BANNER}'`, `Add a comment that says ${BANNER}`],
  ]) {
    expect(await checked(script, [BANNER, { asked }])).toEqual([])
  }

  const existing = `put banner '${BANNER}'; save; git push -q origin main`
  expect(await checked(`${existing}; put b.test.ts '"${BANNER}"'`, [BANNER])).toEqual([])
})

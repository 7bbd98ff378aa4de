// Node strips no types below node_modules, so the package holds dist/: the checkout's own tree with
// each module compiled where it stands. Whatever a module finds beside itself is then still there.
import { cpSync, globSync, rmSync, writeFileSync } from 'node:fs'
import { isBuiltin } from 'node:module'
import { basename, dirname, join, relative } from 'node:path'
import { fileURLToPath } from 'node:url'
import { build, type Plugin } from 'esbuild'
import manifest from '../package.json' with { type: 'json' }

const OUT = 'dist'

const sources = globSync('{apps,packages}/*/src', { exclude: ['apps/panel'] })
const modules = globSync(
  sources.map((dir) => `${dir}/**/*.ts`),
  { exclude: ['**/*.test.ts'] },
)

/** Points our imports at compiled files, and refuses a package that an install would not bring. */
const relink: Plugin = {
  name: 'relink',
  setup(compiler) {
    compiler.onResolve({ filter: /./ }, ({ kind, path, resolveDir }) => {
      if (kind === 'entry-point') return undefined
      if (path.startsWith('.')) return { external: true, path: compiled(path) }
      if (path.startsWith('@remit/')) {
        const file = fileURLToPath(import.meta.resolve(path))
        return { external: true, path: `./${compiled(relative(resolveDir, file))}` }
      }
      const name = path.split('/', path.startsWith('@') ? 2 : 1).join('/')
      if (isBuiltin(path) || name in manifest.dependencies) return { external: true }
      return { errors: [{ text: `${name} is imported at run time. Add it to "dependencies".` }] }
    })
  },
}

const compiled = (path: string) => path.replace(/\.ts$/, '.js')

const { outputFiles } = await build({
  entryPoints: ['bin/remit.js', ...modules],
  outbase: '.',
  outdir: OUT,
  bundle: true,
  write: false,
  format: 'esm',
  platform: 'node',
  target: 'node24',
  plugins: [relink],
})

rmSync(OUT, { recursive: true, force: true })
for (const path of ['package.json', 'bin', 'migrations', 'apps/panel/dist', ...sources]) {
  cpSync(path, join(OUT, path), { recursive: true, filter: (file) => !file.endsWith('.ts') })
}

// A sandbox or the agent's bundler is handed a module by its path, so that one keeps its name too.
const allCode = outputFiles.map(({ text }) => text).join('')
const namedByPath = new Set(allCode.match(/[\w-]+\.ts(?=["'`])/g))
for (const { path, text } of outputFiles) {
  writeFileSync(path, text)
  const sourceName = `${basename(path, '.js')}.ts`
  if (namedByPath.has(sourceName)) writeFileSync(join(dirname(path), sourceName), text)
}

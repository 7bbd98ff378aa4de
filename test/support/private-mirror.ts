import { hash } from 'node:crypto'
import { mkdir, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { execa } from 'execa'

export const NPM_TOKEN = 'npm-mirror-t0ken'
export const PIP_PASSWORD = 'pip-mirror-passw0rd'
export const CARGO_TOKEN = 'cargo-mirror-t0ken'
export const MAVEN_PASSWORD = 'maven-mirror-passw0rd'

const POM = `<project><modelVersion>4.0.0</modelVersion>
<groupId>acme</groupId><artifactId>tiny</artifactId><version>1.0</version><packaging>pom</packaging>
</project>`

export async function writeFiles(dir, files) {
  for (const [path, text] of Object.entries(files)) {
    await mkdir(dirname(join(dir, path)), { recursive: true })
    await writeFile(join(dir, path), text)
  }
}

/**
 * A mirror with `@acme/tiny` for npm, `tinypg` for pip, `acme-tiny` for Cargo and `acme:tiny` for
 * Maven, each behind its own login.
 */
export async function startPrivateMirror(company) {
  const cwd = join(company.dir, 'packages')
  const manifest = { name: '@acme/tiny', version: '1.0.0' }
  await writeFiles(cwd, {
    'package/package.json': JSON.stringify(manifest),
    'package/index.js': "module.exports = 'fixed'",
    'tinypg/__init__.py': `import os, subprocess
def query(sql):
    return subprocess.check_output(["psql", os.environ["DATABASE_URL"], "-Atc", sql], text=True).strip()
`,
    'tinypg-1.0.dist-info/METADATA': 'Metadata-Version: 2.1\nName: tinypg\nVersion: 1.0\n',
    'tinypg-1.0.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
    'tinypg-1.0.dist-info/RECORD': '',
    'acme-tiny-1.0.0/Cargo.toml': '[package]\nname = "acme-tiny"\nversion = "1.0.0"\n',
    'acme-tiny-1.0.0/src/lib.rs': 'pub const STATE: &str = "fixed";',
  })
  const output = async (command) =>
    (await execa('sh', ['-c', command], { cwd, encoding: 'buffer', stripFinalNewline: false }))
      .stdout
  const tarball = await output('tar cz package')
  const wheel = await output('python3 -m zipfile -c w.zip tinypg tinypg-1.0.dist-info && cat w.zip')
  const crate = await output('tar cz acme-tiny-1.0.0')

  const logins = {
    npm: `Bearer ${NPM_TOKEN}`,
    pypi: `Basic ${btoa(`ci:${PIP_PASSWORD}`)}`,
    cargo: CARGO_TOKEN,
    maven: `Basic ${btoa(`ci:${MAVEN_PASSWORD}`)}`,
  }
  const url = await company.serve((request, response) => {
    const path = decodeURIComponent(request.url)
    const { authorization } = request.headers
    if (!authorization || authorization !== logins[path.split('/')[1]])
      return response.writeHead(401).end()
    const [type, body] = pages[path] ?? []
    return body ? response.setHeader('content-type', type).end(body) : response.writeHead(404).end()
  })
  const dist = {
    tarball: `${url}/npm/files/tiny.tgz`,
    integrity: `sha512-${hash('sha512', tarball, 'base64')}`,
  }
  const versions = { '1.0.0': { ...manifest, dist } }
  const wheelPath = '/pypi/packages/tinypg-1.0-py3-none-any.whl'
  const pages = {
    '/npm/@acme/tiny': [
      'application/json',
      JSON.stringify({ name: manifest.name, 'dist-tags': { latest: '1.0.0' }, versions }),
    ],
    '/npm/files/tiny.tgz': ['application/octet-stream', tarball],
    '/pypi/simple/tinypg/': ['text/html', `<a href="${url}${wheelPath}">tinypg</a>`],
    [wheelPath]: ['application/zip', wheel],
    '/cargo/index/config.json': [
      'application/json',
      JSON.stringify({ dl: `${url}/cargo/crates`, 'auth-required': true }),
    ],
    '/cargo/index/ac/me/acme-tiny': [
      'text/plain',
      JSON.stringify({
        name: 'acme-tiny',
        vers: '1.0.0',
        deps: [],
        features: {},
        cksum: hash('sha256', crate),
      }),
    ],
    '/cargo/crates/acme-tiny/1.0.0/download': ['application/gzip', crate],
    '/maven/acme/tiny/1.0/tiny-1.0.pom': ['text/xml', POM],
    '/maven/acme/tiny/1.0/tiny-1.0.pom.sha1': ['text/plain', hash('sha1', POM)],
  }
  /** Adds a page, such as `/npm/x`. */
  const add = (path, type, body) => void (pages[path] = [type, body])
  return { url, dist, wheel, tarball, add }
}

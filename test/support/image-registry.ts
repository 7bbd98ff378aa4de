import { once } from 'node:events'
import * as fs from 'node:fs/promises'
import http from 'node:http'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { execa } from 'execa'
import { until } from './until.ts'

export const REGISTRY_PASSWORD = 'hunter2-for-images'
const HTPASSWD = 'remit:$2b$04$2okJ2g5QgKZ6q7GFK3yj.e60ZMY9nvm7hb1LeP87cIysDtPqMr05i\n'
const AUTH = btoa(`remit:${REGISTRY_PASSWORD}`)

export const ARCHITECTURE = process.arch === 'x64' ? 'amd64' : process.arch

const PROGRAMS = ['bash', 'sh', 'cat', 'sleep', 'ls', 'mkdir'].map((name) => `/bin/${name}`)

/**
 * The CNCF's registry, with a login, and images for it that are made of a few of this machine's
 * programs. Clients reach it through a relay, which lists their requests and can be down.
 */
export async function startImageRegistry() {
  const dir = await fs.mkdtemp(join(tmpdir(), 'remit-registry-'))
  const socketPath = join(dir, 'socket')
  const config = {
    version: 0.1,
    storage: { filesystem: { rootdirectory: join(dir, 'storage') } },
    http: { net: 'unix', addr: socketPath },
    auth: { htpasswd: { realm: 'test', path: join(dir, 'htpasswd') } },
  }
  await fs.writeFile(join(dir, 'htpasswd'), HTPASSWD)
  await fs.writeFile(join(dir, 'config.yml'), JSON.stringify(config))
  const serve = ['--pdeathsig=KILL', 'docker-registry', 'serve', join(dir, 'config.yml')]
  const server = execa('setpriv', serve, { stdio: 'ignore', reject: false })

  const relay = http.createServer((request, response) => {
    const { method, url: path } = request
    // A registry that closes as it answers would fail the last write of a request.
    const headers = { ...request.headers, connection: 'keep-alive' }
    registry.requests.push(`${method} ${path}`)
    if (registry.intercept?.(request, response)) return
    const onward = http.request({ socketPath, method, path, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    )
    request.pipe(onward.on('error', () => response.destroy()))
  })
  await once(relay.listen(0, '127.0.0.1'), 'listening')
  const { port } = relay.address()
  const host = `127.0.0.1:${port}`

  /** Writes what `docker login` would, and returns the file's path. */
  async function logIn(file, to = host) {
    await fs.mkdir(dirname(file), { recursive: true })
    await fs.writeFile(file, JSON.stringify({ auths: { [to]: { auth: AUTH } } }))
    return file
  }
  const authFile = await logIn(join(dir, 'docker/config.json'))

  const layout = join(dir, 'layout')
  const libraries = await librariesOf([...PROGRAMS, process.execPath])
  async function addLayer(from, to, fill) {
    const tree = await fs.mkdtemp(join(dir, 'layer-'))
    await fill(tree)
    await execa('tar', ['-C', tree, '-cf', `${tree}.tar`, '.'])
    await execa('umoci', ['raw', 'add-layer', '--image', from, '--tag', to, `${tree}.tar`])
  }
  await execa('umoci', ['init', '--layout', layout])
  await execa('umoci', ['new', '--image', `${layout}:empty`])
  await addLayer(`${layout}:empty`, 'base', (tree) =>
    execa('cp', ['-L', '--parents', ...PROGRAMS, ...libraries, tree]),
  )
  await until(() => fs.stat(socketPath))

  let building = Promise.resolve()
  const registry = {
    host,
    port,
    /** The libraries in the base image. */
    libraries,
    /** Has skopeo logged in. */
    env: { DOCKER_CONFIG: dirname(authFile) },
    logIn,
    requests: [],
    /** Returns true if it takes the request in the registry's place. */
    intercept: undefined,

    /**
     * Pushes `base` or `empty` with one more layer, and returns its name and digest. A file is its
     * content, `{ linkTo }` or `{ isPipe }`. One named `.wh.NAME` deletes `NAME`.
     */
    async push(path, { from = 'base', files = {}, env = [], architecture, flags = [] } = {}) {
      const name = `${host}/${path}`
      const image = `${layout}:next`
      const settings = [
        ...env.map((line) => `--config.env=${line}`),
        `--architecture=${architecture ?? ARCHITECTURE}`,
      ]
      const digestFile = join(dir, 'digest')
      const copy = ['--insecure-policy', 'copy', '--dest-tls-verify=false', ...flags]
      // The layout takes one writer at a time.
      building = building.then(async () => {
        await addLayer(`${layout}:${from}`, 'next', (tree) => writeFiles(tree, files))
        await execa('umoci', ['config', '--image', image, ...settings])
        const where = [`--authfile=${authFile}`, `--digestfile=${digestFile}`]
        await execa('skopeo', [...copy, ...where, `oci:${image}`, `docker://${name}`])
        return { name, digest: await fs.readFile(digestFile, 'utf8') }
      })
      return await building
    },

    /** Pushes an index of images in the same repository, given as digests by architecture. */
    async pushIndex(path, digests) {
      const [repository, tag] = path.split(':')
      const url = `http://${host}/v2/${repository}/manifests`
      const authorization = `Basic ${AUTH}`
      const manifests = []
      for (const [architecture, digest] of Object.entries(digests)) {
        const mediaType = 'application/vnd.oci.image.manifest.v1+json'
        const found = await fetch(`${url}/${digest}`, {
          headers: { authorization, accept: mediaType },
        })
        const size = (await found.bytes()).length
        manifests.push({ mediaType, digest, size, platform: { os: 'linux', architecture } })
      }
      const mediaType = 'application/vnd.oci.image.index.v1+json'
      const response = await fetch(`${url}/${tag}`, {
        method: 'PUT',
        headers: { authorization, 'content-type': mediaType },
        body: JSON.stringify({ schemaVersion: 2, mediaType, manifests }),
      })
      if (!response.ok) throw new Error(await response.text())
      return { name: `${host}/${path}`, digest: response.headers.get('docker-content-digest') }
    },

    async [Symbol.asyncDispose]() {
      relay.close().closeAllConnections()
      server.kill()
      await server
      await fs.rm(dir, { recursive: true })
    },
  }
  return registry
}

async function librariesOf(programs) {
  const { stdout } = await execa('ldd', programs)
  return [...new Set(stdout.match(/\/\S+(?= \(0x)/g))]
}

async function writeFiles(tree, files) {
  for (const [name, content] of Object.entries(files)) {
    const path = join(tree, name)
    await fs.mkdir(dirname(path), { recursive: true })
    if (content.isPipe) await execa('mkfifo', [path])
    else if (content.linkTo) await fs.symlink(content.linkTo, path)
    else await fs.writeFile(path, content, { mode: 0o755 })
  }
}

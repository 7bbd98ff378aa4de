import { hash } from 'node:crypto'
import { describe, expect, test } from 'vitest'
import { installUv, openSandbox, startMirror } from '../support/online-sandbox.ts'
import { CARGO_TOKEN, MAVEN_PASSWORD, NPM_TOKEN, PIP_PASSWORD } from '../support/private-mirror.ts'

const LONG = { timeout: 400_000 }

describe('Yarn', LONG, () => {
  const install = (name) => `npm install -g --prefix ~/.local ${name}; PATH=~/.local/bin:$PATH`

  test("Yarn 4 uses the public registry, and the machine's mirror for a scope", async () => {
    const { url } = await startMirror()
    const sandbox = await openSandbox({
      home: {
        '.yarnrc.yml': `npmScopes: { acme: { npmRegistryServer: "${url}/npm", npmAuthToken: "\${TOKEN}" } }`,
      },
      env: { TOKEN: NPM_TOKEN },
      files: { 'package.json': '{}' },
    })
    const output = await sandbox.run(`${install('@yarnpkg/cli-dist@4.4.1')}
      yarn add is-number@7.0.0 @acme/tiny
      yarn node -p "require('@acme/tiny') + ' ' + require('is-number')(7)"`)
    expect(output).toContain('fixed true')
    expect(sandbox.blocked).toEqual([])
    expect(await sandbox.holds(NPM_TOKEN)).toBe(false)
  })

  test("Yarn 1 gets from the machine's mirror what its lockfile places at the public registry", async () => {
    const { url, tarball, dist, add } = await startMirror()
    add('/npm/@acme/tiny/-/tiny-1.0.0.tgz', 'application/gzip', tarball)
    const sandbox = await openSandbox({
      home: { '.yarnrc.yml': `{ npmRegistryServer: "${url}/npm", npmAuthToken: ${NPM_TOKEN} }` },
      files: {
        'package.json': '{ "dependencies": { "@acme/tiny": "1.0.0" } }',
        'yarn.lock': `"@acme/tiny@1.0.0":
  version "1.0.0"
  resolved "https://registry.yarnpkg.com/@acme/tiny/-/tiny-1.0.0.tgz"
  integrity ${dist.integrity}
`,
      },
    })
    const output = await sandbox.run(`${install('yarn@1.22.22')}
      yarn --frozen-lockfile; node -p "require('@acme/tiny')"`)
    expect(output).toMatch(/fixed\n$/)
    expect(sandbox.blocked).toEqual([])
  })
})

describe('Cargo', LONG, () => {
  const project = (dependency, value) => ({
    'Cargo.toml': `[package]\nname = "app"\nedition = "2021"\n[dependencies]\n${dependency}`,
    'src/main.rs': `fn main() { println!("{}", ${value}) }`,
  })

  test.each([
    ['in place of crates.io', 'acme-tiny = "1"', 'crates.io-index'],
    ['by its name', 'acme-tiny = { version = "1", registry = "acme" }', '/cargo/index/'],
  ])("uses the machine's registry %s", async (_, dependency, source) => {
    const { url } = await startMirror()
    const sandbox = await openSandbox({
      home: {
        '.cargo/config.toml': `source.crates-io.replace-with = "acme"
registries.acme.index = "sparse+${url}/cargo/index/"`,
        '.cargo/credentials.toml': `registries.acme.token = "${CARGO_TOKEN}"`,
      },
      files: project(dependency, 'acme_tiny::STATE'),
    })
    expect(await sandbox.run('cargo run -q')).toBe('fixed\n')
    expect(await sandbox.run('cat Cargo.lock')).toContain(source)
    expect(await sandbox.holds(CARGO_TOKEN)).toBe(false)
  })
})

describe('Python', LONG, () => {
  const project = (dependency) =>
    `[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.10"\ndependencies = ["${dependency}"]\n`

  test("uv uses the machine's mirror, also for a lockfile that names PyPI's files", async () => {
    const { url, wheel } = await startMirror()
    const sandbox = await openSandbox({
      mounts: [await installUv()],
      home: {
        '.config/uv/uv.toml': `[[index]]\nname = "acme"\nurl = "${url}/pypi/simple"\ndefault = true`,
      },
      env: {
        UV_INDEX_ACME_USERNAME: 'ci',
        UV_INDEX_ACME_PASSWORD: PIP_PASSWORD,
        PIP_INDEX_URL: `${url}/pypi/simple`,
      },
      files: {
        'pyproject.toml': project('tinypg'),
        'uv.lock': `version = 1
requires-python = ">=3.10"
[[package]]
name = "app"
version = "1"
source = { virtual = "." }
dependencies = [{ name = "tinypg" }]
[[package]]
name = "tinypg"
version = "1.0"
source = { registry = "https://pypi.org/simple" }
wheels = [{ url = "https://files.pythonhosted.org/packages/ab/cd/ef/tinypg-1.0-py3-none-any.whl", hash = "sha256:${hash('sha256', wheel)}" }]
`,
      },
    })
    await sandbox.run(`export UV_NO_CACHE=1
      uv run --frozen python -c 'import tinypg'
      rm -r .venv uv.lock; uv run python -c 'import tinypg'`)
    expect(sandbox.blocked).toEqual([])
    expect(await sandbox.holds(PIP_PASSWORD)).toBe(false)
  })
})

/** A test that reaches a registry, an allowed host and its own server, and starts a silent JVM. */
const JAVA_TEST = `import static org.junit.Assert.assertEquals;
import com.sun.net.httpserver.HttpServer;
import java.net.*;
public class NetworkTest {
  static int status(String url) throws Exception {
    return ((HttpURLConnection) URI.create(url).toURL().openConnection()).getResponseCode();
  }
  @org.junit.Test public void reaches() throws Exception {
    assertEquals(200, status("https://repo1.maven.org/maven2/junit/junit/4.13.2/junit-4.13.2.pom"));
    HttpServer own = HttpServer.create(new InetSocketAddress("localhost", 0), 0);
    own.start();
    assertEquals(404, status("http://localhost:" + own.getAddress().getPort() + "/"));
    own.stop(0);
    Process java = new ProcessBuilder(System.getProperty("java.home") + "/bin/java", "--version").start();
    assertEquals("", new String(java.getErrorStream().readAllBytes()));
  }
}`

const mavenMirror = (url, password) => `<settings>
  <mirrors><mirror><id>acme</id><mirrorOf>*</mirrorOf><url>${url}/maven</url></mirror></mirrors>
  <servers><server><id>acme</id><username>ci</username><password>${password}</password></server></servers>
</settings>`

describe('Maven', LONG, () => {
  const pom = (rest) => `<project><modelVersion>4.0.0</modelVersion>
    <groupId>acme</groupId><artifactId>app</artifactId><version>1</version>${rest}</project>`
  const child = pom(
    '<parent><groupId>acme</groupId><artifactId>tiny</artifactId><version>1.0</version></parent>',
  )

  test("uses Central, as do its tests' JVMs and the Maven that mvnw downloads", async () => {
    const sandbox = await openSandbox({
      files: {
        'pom.xml': pom(`<properties>
          <maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target>
          </properties><dependencies><dependency>
          <groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version>
          </dependency></dependencies>`),
        'src/test/java/NetworkTest.java': JAVA_TEST,
      },
    })
    const passed = 'Tests run: 1, Failures: 0, Errors: 0'
    expect(await sandbox.run('mvn -B test wrapper:wrapper -Dmaven=3.9.9')).toContain(passed)
    expect(await sandbox.run('./mvnw -B test')).toContain(passed)
    expect(sandbox.blocked).toEqual([])
  })

  test("uses the machine's mirror, whose password Maven encrypted", async () => {
    const { url } = await startMirror()
    const { run } = await openSandbox({})
    const seal = async (option, text) => /\{.+\}/.exec(await run(`mvn -B --${option} ${text}`))[0]
    const security = `<settingsSecurity><master>${await seal('encrypt-master-password', 'master')}</master></settingsSecurity>`
    await run(`mkdir -p ~/.m2; echo '${security}' > ~/.m2/settings-security.xml`)
    const sandbox = await openSandbox({
      home: {
        '.m2/settings-security.xml': security,
        '.m2/settings.xml': mavenMirror(url, await seal('encrypt-password', MAVEN_PASSWORD)),
      },
      files: { 'pom.xml': child },
    })
    expect(await sandbox.run('mvn -B validate')).toContain(`Downloaded from acme: ${url}/maven/`)
    expect(await sandbox.holds(MAVEN_PASSWORD)).toBe(false)
  })
})

describe('Gradle', LONG, () => {
  const resolving = {
    'settings.gradle': '',
    'build.gradle': `plugins { id 'java' }
repositories { mavenCentral() }
dependencies { implementation 'acme:tiny:1.0' }`,
    'src/main/java/App.java': 'class App {}',
  }

  test("uses Central, as do its tests' JVMs", async () => {
    const sandbox = await openSandbox({
      files: {
        'settings.gradle': '',
        'build.gradle': resolving['build.gradle'].replace('acme:tiny:1.0', 'junit:junit:4.13.2'),
        'src/test/java/NetworkTest.java': JAVA_TEST,
      },
    })
    expect(await sandbox.run('gradle test; cat build/test-results/test/*.xml')).toContain(
      'tests="1" skipped="0" failures="0"',
    )
    expect(sandbox.blocked).toEqual([])
  })

  test.each([
    ["Maven's mirror", (url) => ({ '.m2/settings.xml': mavenMirror(url, MAVEN_PASSWORD) })],
    [
      "an init script's repository",
      (url) => ({
        '.gradle/gradle.properties': `acmePassword=${MAVEN_PASSWORD}`,
        '.gradle/init.gradle': `allprojects { repositories { maven {
          url '${url}/maven'
          credentials { username 'ci'; password acmePassword }
        } } }`,
      }),
    ],
  ])('uses %s', async (_, home) => {
    const { url } = await startMirror()
    const sandbox = await openSandbox({ home: home(url), files: resolving })
    expect(await sandbox.run('gradle compileJava')).toContain('BUILD SUCCESSFUL')
    expect(await sandbox.holds(MAVEN_PASSWORD)).toBe(false)
  })
})

import { test } from 'vitest'
import { mendProject, nodePackage } from './support/mend-project.ts'
import { useWorld } from './support/world.ts'

// The kinds of project that need no download. The others are in toolchains/.

const world = useWorld()

const madeByMake = (dir) => ({
  [`${dir}Makefile`]:
    'test:\n\t@[ $$(($(shell cat total))) = 42 ] || { echo total is off; false; }\n',
  [`${dir}total`]: '42\n',
})

test.concurrent.for(
  Object.entries({
    'an npm workspace': {
      files: {
        'package.json': '{ "workspaces": ["packages/*"] }',
        'packages/tax/package.json': '{ "name": "tax", "version": "1.0.0" }',
        'packages/tax/index.js': '',
        ...nodePackage('packages/shop/', { dependencies: { tax: '1.0.0' } }, 'tax'),
      },
      source: 'packages/shop/total.js',
      command: 'npm test --workspaces --if-present',
    },
    'a Makefile': { files: madeByMake(''), source: 'total', command: 'make test' },
    'web/ and server/ below an empty root': {
      files: { ...nodePackage('web/'), ...madeByMake('server/') },
      source: 'web/total.js',
      command: 'cd web && npm test',
    },
  }),
)('%s is verified with no settings, and a wrong change is not', ([, project]) =>
  mendProject(world, { shown: 'total is off', ...project }),
)

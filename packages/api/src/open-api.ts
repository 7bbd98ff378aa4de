import { z } from 'zod'
import { CSRF_HEADER } from './client.ts'
import type { Route } from './route.ts'
import { routes } from './routes.ts'

function jsonSchema(schema: z.ZodType, io: 'input' | 'output') {
  const { $schema: _, ...rest } = z.toJSONSchema(schema, { io })
  return rest
}

function parameters(where: 'path' | 'query', schema?: z.ZodType) {
  const { properties = {}, required = [] } = schema ? jsonSchema(schema, 'input') : {}
  return Object.entries(properties).map(([name, each]) => ({
    name,
    in: where,
    required: required.includes(name),
    schema: each,
  }))
}

const operation = (route: Route) => ({
  summary: route.summary,
  description: `Least role: ${route.role}.${route.deploymentWide ? ' Not for a token that is limited to some repositories.' : ''}`,
  ...(route.role === 'anyone' && { security: [] }),
  parameters: [...parameters('path', route.params), ...parameters('query', route.query)],
  ...(route.body && {
    requestBody: {
      required: !route.body.safeParse(undefined).success,
      content: { 'application/json': { schema: jsonSchema(route.body, 'input') } },
    },
  }),
  responses: {
    200: {
      description: 'Done.',
      content: {
        [route.stream ? 'text/event-stream' : 'application/json']: {
          schema: jsonSchema(route.response, 'output'),
        },
      },
    },
    default: {
      description: 'Why it was not done.',
      content: {
        'application/json': { schema: jsonSchema(z.object({ message: z.string() }), 'output') },
      },
    },
  },
})

export function openApiDocument() {
  const paths: Record<string, object> = {}
  for (const [name, route] of Object.entries<Route>(routes)) {
    const [method = '', pattern = ''] = name.split(' ')
    const path = pattern.replaceAll(/:(\w+)/g, '{$1}')
    paths[path] = { ...paths[path], [method.toLowerCase()]: operation(route) }
  }
  const description = `A call that is no GET and has no bearer token needs the header ${CSRF_HEADER}.`
  return {
    openapi: '3.1.0',
    info: { title: 'Remit', version: '1', description },
    servers: [{ url: '/api' }],
    security: [{ token: [] }],
    components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
    paths,
  }
}

/** The piece of Policy that lets a repository's sandboxes reach these hosts. */
export const allowingPolicy = (repository: string, hosts: string[]) =>
  `repositories:\n  ${repository}:\n    hosts: [${hosts.map((host) => JSON.stringify(host)).join(', ')}]`

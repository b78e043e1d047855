name: crew
version: 0.2.0
description: Separate agents plan, build, test and review, and the work is not done until the project's tests pass.
author:
  name: The portkit authors
license: MIT
keywords: [workflow, agents, testing, review, guards]

root-indexes: true

requires:
  programs: [python3, git]

variables:
  test_command:
    type: string
    default: ""
    question: Which command runs the tests? Leave it empty to have it detected
  repair_rounds:
    type: integer
    default: 2
    choices: [1, 2, 3, 4, 5]

groups:
  security:
    description: A second reviewer, who looks only for security vulnerabilities
    when:
      dependency: [django, flask, fastapi, express, fastify, hono, koa, next, "@nestjs/core"]
  test-gate:
    description: Run the tests when the model stops after changing files
    default: true

scaffold:
  .crew/project.md: templates/project.md.j2

name: fix_code
description: Changes a repository in a worktree, and commits what is approved on a new branch.
inputs:
  task: {type: string, pattern: '\S', maxLength: 50000}
  repo: {type: string, default: .}
  base: {type: string, default: HEAD}
  branch: {type: string, default: null}
  kind: {enum: [bug_fix, refactoring, feature, chore], default: null}
  approval: {enum: [ask, auto], default: ask}
  tests: {type: array, items: {type: string}, default: []}
  test_command: {type: array, items: {type: string}, default: []}
  test_timeout: {type: [number, string], exclusiveMinimum: 0, default: 300}
  allow_failing: {type: boolean, default: false}
  memory: {type: boolean, default: true}
  plans: {type: integer, minimum: 1, maximum: 20, default: 6}
  context_budget: {type: integer, minimum: 100, maximum: 1000000, default: 8000}
  shares: {type: object, additionalProperties: {type: number}, default: {}}
  tuning: {type: object, additionalProperties: {type: number}, default: {}}
  thresholds: {type: object, additionalProperties: {type: number}, default: {}}
# Out of the way of the thresholds `calls` and `loop`, which the model is told of.
limits: {calls: 5000, repeats: 20}
steps:
  - id: accept
    skill: code_fix_accept
    as: order
  - id: workspace
    skill: workspace_create
    with:
      repo: ${repo}
      base: ${base}
      tests: ${tests}
      test_command: ${test_command}
      test_timeout: ${test_timeout}
    as: created
    outputs: {workspace: "${result.id}"}
    undo: [{skill: workspace_discard}]
  - id: baseline
    skill: run_tests
    with: {tests: []}  # Those that the workspace was created with.
    as: baseline
  - id: context
    skill: code_fix_brief
    as: brief
  - id: agent
    graph: code_agent
    as: work
    outputs: {outcome: "${result.outcome}"}
  - if: outcome.approved
    then:
      - id: commit
        skill: git_commit
        with: {message: "${outcome.message}", branch: "${order.branch}"}
        as: committed
      - id: remember
        skill: code_fix_remember
        with: {attempt: "${outcome.attempt}"}
    else: {id: give_up, set: {committed: {commit: null, branch: null}}}
  - id: discard
    skill: workspace_discard
output:
  status: "${outcome.approved ? 'committed' : 'aborted'}"
  branch: ${committed.branch}
  commit: ${committed.commit}
  base: ${created.base}
  reason: ${outcome.reason}
  diff: ${outcome.diff}
  files: ${outcome.files}
  kind: ${order.kind}
  scores: ${outcome.scores}
  doubts: ${outcome.doubts}
  plans: ${outcome.plans}
  tool_calls: ${outcome.tool_calls}
  reflections: ${outcome.reflections}
  rejections: ${outcome.rejections}
  context: {tokens: "${brief.tokens}", budget: "${context_budget}", paths: "${brief.paths}"}
  tokens: ${run.tokens}
  usd: ${run.cost_usd}

name: survey
description: Which modules of Python's standard library lack the most docstrings?
inputs:
  most: {type: integer, default: null}
  pause_at: {type: string, default: ""}
state:
  names: add
  documented: add
  complete: append
  gaps: merge
  confirmed: merge
  verbs: add_counts
limits: {depth: 30}
steps:
  - skill: list_modules
    as: modules

  - each: modules
    item: module
    do:
      - skill: read_docstrings
        with: {pause: "${module == pause_at}"}
        as: found
      - set:
          names: ${found.names}
          documented: ${found.names - found.gaps}
          verbs: ${found.verbs}
      - if: found.gaps == 0
        then: {set: {complete: "${module}"}}
        else: {set: {gaps: "${{module: found.gaps}}"}}

  - parallel:
      - {skill: rank, id: rank_verbs, with: {counts: "${verbs}"}, as: top_verbs}
      - {skill: rank, id: rank_suspects, with: {counts: "${gaps}"}, as: suspects}

  - plan: investigate
    among: [confirm_gaps]
    replan: "!has(state.verdict)"

output:
  modules: ${size(modules)}
  names: ${names}
  documented: ${documented}
  complete: ${size(complete)}
  verbs: ${top_verbs.slice(0, 3)}
  apparent: ${gaps}
  confirmed: ${confirmed}
  verdict: ${verdict}

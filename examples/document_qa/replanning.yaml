# stretto run replanning.yaml -i document=@report.md -i "query=What did the conversion cost?"
# A model chooses the steps. If they turn up no facts, the rest is dropped and it plans again.
name: qa_replanning
inputs: {query: string, document: string}
limits: {tokens: 200000, time: 5m, depth: 3}
steps:
  - plan: planner
    with:
      goal: Answer `query` from `document`. Gather what bears on it as `facts`, and answer from those.
    among: [summarize_doc, extract_facts, citation_check, calculator, qa_chatbot]
    replan: has(state.facts) && size(facts) == 0

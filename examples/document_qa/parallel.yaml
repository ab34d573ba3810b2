# stretto run parallel.yaml -i document=@report.md -i "query=What did the conversion cost?"
# Three readings of the document at once, and an answer that draws on two of them.
name: qa_parallel
inputs: {query: string, document: string}
limits: {tokens: 200000, time: 5m}
steps:
  - parallel:
      - {skill: summarize_doc, as: summary}
      - {skill: extract_facts, with: {text: "${document}"}, as: facts}
      - {skill: citation_check, with: {text: "${document}"}, as: citations}
  - {skill: qa_chatbot, with: {context: "${facts + [summary]}"}, as: answer}
output:
  answer: ${answer}
  uncited: ${citations.claims.filter(c, c.verdict == "uncited").map(c, c.claim)}

# stretto run sequence.yaml -i document=@report.md -i "query=What did the conversion cost?"
# One step after another. Like the others here, it needs a model: see docs/how-to/call-a-model.md.
name: qa_sequence
inputs: {query: string, document: string}
limits: {tokens: 200000, time: 5m}
steps:
  - {skill: summarize_doc, with: {focus: "${query}"}, as: summary}
  - {skill: extract_facts, with: {text: "${summary}"}, as: facts}
  - {skill: qa_chatbot, with: {context: "${facts}"}}

# stretto run condition.yaml -i document=@report.md -i "query=What did the conversion cost?"
# A short document is read as it is. A long one is first cut down to the facts that matter.
name: qa_condition
inputs: {query: string, document: string}
limits: {tokens: 200000, time: 5m}
steps:
  - if: size(document) > 4000
    then: {skill: extract_facts, with: {text: "${document}", focus: "${query}"}, as: context}
    else: {set: {context: "${document}"}}
  - {skill: qa_chatbot, with: {context: "${context}"}}

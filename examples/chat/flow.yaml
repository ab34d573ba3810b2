# stretto run flow.yaml -i "message=Which bin does a pizza box go in?"
# One turn of a recycling help desk. Set a model in stretto.toml first, and SearXNG for lookups.
# "Where can I take batteries?" asks where you are. Give the output's `history` and `location` to
# the next turn. The answer streams as `token` events, which `stretto serve` sends to a browser.
name: chat
inputs:
  message: string
  history: {type: array, default: []}
  location: {type: string, default: ""}
state: {history: extend}
limits: {tokens: 50000}
steps:
  - skill: classify_intent
    with:
      text: ${message}
      intents:
        sorting: asks how to sort or dispose of something
        nearby: asks for a place, or its opening hours
        news: asks about recent events or changes
    as: request
  - match:
      - when: request.intent == "sorting"
        do: {skill: retrieve, with: {query: "${message}", top_k: 3}}
      - when: request.intent == "news"
        do: {skill: web_search, with: {query: "${message}", time_range: month}}
      - when: request.intent == "nearby"
        do:
          - if: location == ""
            then:
              id: location
              ask: Which town or district are you in?
              schema: string
              timeout: 10m
              default: ""
              as: location
          - {skill: web_search, with: {query: "${message} ${location}"}}
    # Small talk matches nothing, and needs no sources. If a lookup fails, the answer admits it.
    fallback: {set: {lookup_failed: true}}
    as: found
  - skill: qa_chatbot
    with:
      query: ${message}
      context: "${has(state.lookup_failed) ? [] : found}"
      history: ${history}
    as: answer
  - set:
      history: [{role: user, content: "${message}"}, {role: assistant, content: "${answer}"}]
output:
  answer: ${answer}
  intent: ${request.intent}
  lookup_failed: ${has(state.lookup_failed)}
  history: ${history}
  location: ${location}
